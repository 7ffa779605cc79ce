"""Runs a function whose workings cannot be traced, by calling it again with other inputs."""
