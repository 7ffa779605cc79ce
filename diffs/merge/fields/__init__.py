"""Structured merge: which fields a value has, who owns them, and how two values combine."""
