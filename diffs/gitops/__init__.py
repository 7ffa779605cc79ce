"""Follow Flux and Argo CD objects to the objects that they deploy."""
