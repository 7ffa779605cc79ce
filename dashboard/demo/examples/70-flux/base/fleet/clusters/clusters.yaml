apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: orders
spec:
  topology:
    classRef: {name: standard}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: general, class: general, replicas: 18}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: search
spec:
  topology:
    classRef: {name: standard}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: general, class: general, replicas: 12}
