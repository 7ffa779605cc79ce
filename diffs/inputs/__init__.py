"""Build the files of each side of a plan into the objects that they submit."""
