apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop
  labels: {app: storefront}
spec:
  replicas: 3
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      serviceAccountName: storefront
      containers:
      - name: web
        image: images.example.com/shop/storefront:2.4.0
        ports:
        - {name: http, containerPort: 8080}
        env:
        - {name: LOG_LEVEL, value: info}
        - {name: IMAGE_BUCKET, value: shop-product-images}
        - {name: PAYMENTS_URL, value: "http://payments.shop"}
        - {name: PAYMENTS_TOKEN, value: example-token-two}
        resources:
          requests: {cpu: "0.25", memory: 256Mi}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  selector: {app: storefront}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront-proxy
  namespace: shop
data:
  nginx.conf: |
    worker_processes auto;
    events {
      worker_connections 1024;
    }
    http {
      keepalive_timeout 65;
      client_max_body_size 20m;
      server {
        listen 8000;
        location / {
          proxy_pass http://localhost:8080;
          proxy_read_timeout 30s;
        }
      }
    }
---
apiVersion: v1
kind: Secret
metadata:
  name: storefront-database
  namespace: shop
stringData:
  username: storefront
  password: example-password-two
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: storefront
  namespace: shop
rules:
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get]
