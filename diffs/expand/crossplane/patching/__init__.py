"""Applies patches: field paths, transforms and merge policies."""
