"""Read the syntaxes in which a secret is written inside a string."""
