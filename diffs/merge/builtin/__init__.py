"""Emulate the API server's schemas, defaults and validation for built-in kinds."""
