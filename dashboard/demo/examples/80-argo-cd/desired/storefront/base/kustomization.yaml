resources:
  - storefront.yaml
