"""The composition functions that run natively, and legacy Resources mode."""
