"""One patch: field paths, transforms and merge policies."""
