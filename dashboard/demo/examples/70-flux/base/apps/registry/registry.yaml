apiVersion: apps/v1
kind: Deployment
metadata:
  name: registry
spec:
  selector:
    matchLabels: {app: registry}
  template:
    metadata:
      labels: {app: registry}
    spec:
      containers:
      - name: registry
        image: registry.example.com/platform/registry:2.8.3
        env:
        - name: PUBLIC_URL
          value: https://images.${REGION}.example.com
        volumeMounts:
        - {name: layers, mountPath: /var/lib/registry}
      volumes:
      - name: layers
        persistentVolumeClaim: {claimName: layers}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: layers
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 500Gi}
