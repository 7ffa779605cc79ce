resources:
  - ../base
replicas:
  - name: storefront
    count: 20
