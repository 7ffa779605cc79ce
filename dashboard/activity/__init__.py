"""The page of a target: what waits, what was decided, its drift, and its objects' history."""
