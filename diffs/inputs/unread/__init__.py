"""Account for the files that went into no object."""
