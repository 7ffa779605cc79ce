"""Hold the objects of a build, with the line that each value came from."""
