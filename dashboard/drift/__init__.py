"""Checks whether a live target still is what its main branch or its last apply says."""
