"""Read Git revisions, and compare the URLs of repositories."""
