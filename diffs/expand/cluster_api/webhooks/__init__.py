"""Emulates Cluster API's validating webhooks. Each check yields the problems that it finds."""
