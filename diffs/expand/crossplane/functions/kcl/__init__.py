"""Implements function-kcl, with the real KCL in a confined process."""
