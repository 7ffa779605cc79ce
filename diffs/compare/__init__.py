"""Two states of an object to a Change with its field changes."""
