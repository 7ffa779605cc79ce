apiVersion: v1
kind: ConfigMap
metadata:
  name: checkout
  namespace: shop
data:
  DATABASE_HOST: orders-db.shop.svc
  CURRENCY: EUR
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app: checkout
  template:
    metadata:
      labels:
        app: checkout
    spec:
      containers:
      - name: checkout
        image: registry.example.com/shop/checkout:4.2.0
        ports:
        - name: http
          containerPort: 8080
        env:
        - name: DB_HOST
          valueFrom:
            configMapKeyRef:
              name: checkout
              key: DATABASE_HOST
