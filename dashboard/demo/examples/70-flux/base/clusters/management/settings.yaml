apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: flux-system
data:
  REGION: eu-west-1
  WORKER_IMAGE: ami-0a41c7d20b6e93f15
