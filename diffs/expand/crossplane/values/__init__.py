"""Tracks values through a Composition: where each came from, and if it is secret or unknown."""
