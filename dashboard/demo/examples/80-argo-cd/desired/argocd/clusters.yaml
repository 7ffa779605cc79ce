apiVersion: v1
kind: Secret
metadata:
  name: cluster-frankfurt
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
    size: large
stringData:
  name: frankfurt
  server: https://frankfurt.k8s.example
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-paris
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
    size: standard
stringData:
  name: paris
  server: https://paris.k8s.example
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-oregon
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
    size: standard
stringData:
  name: oregon
  server: https://oregon.k8s.example
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-tokyo
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
    size: standard
stringData:
  name: tokyo
  server: https://tokyo.k8s.example
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-staging
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
    size: standard
stringData:
  name: staging
  server: https://staging.k8s.example
