"""What the API server knows about its own kinds: their schemas, defaults and rules."""
