"""Open the two sides of a plan, and read or render their files."""
