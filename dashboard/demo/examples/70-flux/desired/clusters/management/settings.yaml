apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: flux-system
data:
  REGION: eu-west-1
  WORKER_IMAGE: ami-0f27d84c61b95ae30
