"""Turns a submission into changes, rollouts and diagnostics, one Cluster at a time."""
