"""Kustomize trees, built in memory as `kustomize build` 5.8.1 builds them."""
