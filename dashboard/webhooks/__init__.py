"""Signed HTTP notifications of reviews and applies."""
