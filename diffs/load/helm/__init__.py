"""Describe a request to the Helm renderer, for the packages that may not import it."""
