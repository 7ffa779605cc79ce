"""Implements the composition functions that topoplan can run, and legacy Resources mode."""
