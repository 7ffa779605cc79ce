"""Bytes, folders and archives to Resources, with positions and limits."""
