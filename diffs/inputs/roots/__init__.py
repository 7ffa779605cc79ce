"""Find the roots and plain files of each side, and group them into scopes."""
