"""Render Helm charts."""
