"""Describes Crossplane's kinds: XRDs, managed resources, labels and dependencies."""
