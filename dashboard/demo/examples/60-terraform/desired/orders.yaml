apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
  namespace: shop
data:
  DATABASE_HOST: orders-encrypted.db.example.com
  DATABASE_TLS: required
