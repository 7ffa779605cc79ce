"""Runs Terraform configuration in the workspace that a live target names."""
