"""Approvals, comments, the pipeline gate and webhooks."""
