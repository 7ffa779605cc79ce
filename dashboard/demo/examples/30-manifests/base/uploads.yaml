apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: product-images
  namespace: shop
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
