"""Drives a real `tofu` or `terraform`, with configuration and state kept in a cluster."""
