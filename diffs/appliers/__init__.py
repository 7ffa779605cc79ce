"""Predict what kubectl, Helm, Flux or Argo CD does with each submitted or removed object."""
