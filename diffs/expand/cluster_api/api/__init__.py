"""Describes Cluster API's kinds: their names, versions, schemas and defaults."""
