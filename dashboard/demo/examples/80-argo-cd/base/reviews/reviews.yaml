apiVersion: v1
kind: Namespace
metadata:
  name: reviews
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: photos
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 200Gi
