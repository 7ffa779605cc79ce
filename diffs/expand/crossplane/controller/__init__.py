"""Imitates Crossplane's controller, which selects a Composition and reconciles a composite."""
