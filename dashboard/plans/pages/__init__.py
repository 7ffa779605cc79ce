"""The pages for plans: the list, the upload form and the review."""
