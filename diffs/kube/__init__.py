"""Access to a live cluster. No other package imports `kubernetes`."""
