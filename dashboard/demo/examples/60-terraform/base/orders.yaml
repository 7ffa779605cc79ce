apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
  namespace: shop
data:
  DATABASE_HOST: orders.db.example.com
  DATABASE_TLS: preferred
