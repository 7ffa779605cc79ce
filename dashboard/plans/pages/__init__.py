"""Serves the New plan form and the review page of a plan."""
