"""Lets an admin erase the content of a plan that shows a secret."""
