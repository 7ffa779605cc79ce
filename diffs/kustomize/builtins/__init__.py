"""Run Kustomize's built-in generators and transformers."""
