namespace: shop
resources:
  - ../../base
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - LOG_LEVEL=warn
secretGenerator:
  - name: database
    literals:
      - username=storefront
      - password=demo-only-4417
images:
  - name: example.com/shop/web
    newTag: 2.3.1
replicas:
  - name: web
    count: 3
patches:
  - path: web.yaml
