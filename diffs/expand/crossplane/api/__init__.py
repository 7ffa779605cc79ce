"""Describe Crossplane's kinds: XRDs, managed resources, labels and references."""
