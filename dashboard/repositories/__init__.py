"""Plans the pull requests of connected Git repositories, and reports back to their forge."""
