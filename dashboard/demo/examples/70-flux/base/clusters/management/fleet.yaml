apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: cluster-classes
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./fleet/classes
  prune: true
  targetNamespace: fleet
  postBuild:
    substituteFrom:
    - {kind: ConfigMap, name: settings}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: workload-clusters
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./fleet/clusters
  prune: true
  targetNamespace: fleet
  dependsOn:
  - name: cluster-classes
