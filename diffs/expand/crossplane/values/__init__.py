"""Track values through a Composition: their origin, and which are secret or unknown."""
