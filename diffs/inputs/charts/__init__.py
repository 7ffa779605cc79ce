"""Plan a Helm chart that is a root, with the values files around it."""
