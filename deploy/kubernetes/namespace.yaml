apiVersion: v1
kind: Namespace
metadata:
  name: topoplan
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# It has no rights. Grant some only to use this cluster as an in-cluster target.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: topoplan
