"""Parse YAML and JSON, and find the line of a field. `diffs.load.documents` is the way in."""
