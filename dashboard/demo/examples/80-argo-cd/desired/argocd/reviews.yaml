apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: reviews
  namespace: argocd
spec:
  generators:
    - list:
        elements:
          - cluster: staging
          - cluster: paris
  template:
    metadata:
      name: reviews-{{cluster}}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/shop/deploy.git
        path: reviews
      destination:
        name: "{{cluster}}"
        namespace: reviews
      syncPolicy:
        automated:
          prune: true
