"""Follow pointers, such as Flux and Argo CD objects, and build the links that an edit reaches."""
