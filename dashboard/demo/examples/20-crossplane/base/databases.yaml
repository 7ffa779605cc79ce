apiVersion: platform.example.org/v1
kind: Database
metadata:
  name: orders
  namespace: shop
spec:
  size: large
  costCentre: retail
---
apiVersion: platform.example.org/v1
kind: Database
metadata:
  name: ledger
  namespace: finance
spec:
  size: large
  costCentre: finance
  onDelete: Keep
---
apiVersion: platform.example.org/v1
kind: Database
metadata:
  name: archive
  namespace: finance
spec:
  size: small
  costCentre: finance
  crossplane:
    compositionUpdatePolicy: Manual
