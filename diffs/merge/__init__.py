"""PatchHelpers: what an object becomes when another is applied over it."""
