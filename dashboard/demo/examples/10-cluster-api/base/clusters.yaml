apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: payments-prod-eu, namespace: payments}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 5}
    workers:
      machineDeployments:
      - {name: api, class: general, replicas: 24}
      - {name: ledger, class: general, replicas: 9}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: payments-prod-us, namespace: payments}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 5}
    workers:
      machineDeployments:
      - {name: api, class: general, replicas: 30}
      - {name: ledger, class: general, replicas: 9}
    variables:
    - {name: region, value: us-east-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: payments-pci-eu, namespace: payments}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: vault, class: general, replicas: 6}
    variables:
    - {name: region, value: eu-west-1}
    - {name: pinnedImage, value: ami-0c18f5a93d7e2b604}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: payments-staging, namespace: payments}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.34.1
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
      - {name: api, class: general, replicas: 4}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop-prod-eu, namespace: storefront}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: web, class: general, replicas: 36}
      - name: search
        class: general
        replicas: 12
        variables:
          overrides:
          - {name: pinnedImage, value: ami-0a41c7d20b6e93f15}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop-prod-us, namespace: storefront}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: web, class: general, replicas: 42}
      - {name: search, class: general, replicas: 12}
    variables:
    - {name: region, value: us-east-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop-prod-ap, namespace: storefront}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: web, class: general, replicas: 14}
    variables:
    - {name: region, value: ap-southeast-2}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop-staging, namespace: storefront}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.34.1
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
      - {name: web, class: general, replicas: 5}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: warehouse-eu, namespace: data}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: batch, class: general, replicas: 18}
      - {name: training, class: gpu, replicas: 8}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: warehouse-us, namespace: data}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: batch, class: general, replicas: 22}
      - {name: training, class: gpu, replicas: 16}
    variables:
    - {name: region, value: us-east-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: streaming-eu, namespace: data}
spec:
  paused: true
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.33.5
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: brokers, class: general, replicas: 9}
    variables:
    - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: sandbox, namespace: data}
spec:
  topology:
    classRef: {name: standard, namespace: platform}
    version: v1.34.1
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
      - {name: notebooks, class: general, replicas: 3}
    variables:
    - {name: region, value: us-east-1}
