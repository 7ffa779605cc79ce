namespace: shop
resources:
  - ../../base
components:
  - ../../components/monitoring
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - LOG_LEVEL=warn
secretGenerator:
  - name: database
    literals:
      - username=storefront
      - password=demo-only-9052
images:
  - name: example.com/shop/web
    newTag: 2.4.0
replicas:
  - name: web
    count: 5
patches:
  - path: web.yaml
