"""Redact the secrets in a plan, then find its risks and summarise it."""
