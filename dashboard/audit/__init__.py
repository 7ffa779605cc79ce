"""The append-only, hash-chained record of who did what, when and why."""
