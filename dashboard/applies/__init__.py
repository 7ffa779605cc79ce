"""Writes an approved plan to its cluster, and journals each object."""
