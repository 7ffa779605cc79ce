apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: registry
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/registry
  prune: true
  targetNamespace: registry
  postBuild:
    substituteFrom:
    - {kind: ConfigMap, name: settings}
