"""Recognise and unpack zip and tar archives."""
