"""Approvals, comments, the pipeline gate, and reading the audit log."""
