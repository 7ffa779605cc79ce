apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: storefront
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - clusters:
        selector:
          matchExpressions:
            - key: size
              operator: Exists
  template:
    metadata:
      name: storefront-{{.name}}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/shop/deploy.git
        path: storefront/{{.metadata.labels.size}}
      destination:
        server: "{{.server}}"
        namespace: shop
      syncPolicy:
        automated:
          prune: true
