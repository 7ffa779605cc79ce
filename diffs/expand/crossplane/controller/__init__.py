"""Imitate Crossplane's controller: select a Composition and reconcile a composite."""
