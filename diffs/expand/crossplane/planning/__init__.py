"""Compares each composite before and after the edit, and reports the changes."""
