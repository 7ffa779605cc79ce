apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-12-25T13:27:08Z"
    generation: 3
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"checkout"}:
                  .: {}
                  f:env:
                    k:{"name":"CURRENCY"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                    k:{"name":"LEGACY_CART"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                  f:image: {}
                  f:name: {}
                  f:ports:
                    k:{"containerPort":8080,"protocol":"TCP"}:
                      .: {}
                      f:containerPort: {}
                      f:name: {}
                  f:resources:
                    f:requests:
                      f:cpu: {}
                      f:memory: {}
                k:{"name":"gateway"}:
                  .: {}
                  f:name: {}
              f:serviceAccountName: {}
      manager: deploy
      operation: Apply
      time: "2026-12-25T13:27:08Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:replicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: scale
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"gateway"}:
                  f:image: {}
      manager: kubectl-set
      operation: Update
      time: "2026-12-25T13:27:08Z"
    name: checkout
    namespace: payments
    resourceVersion: "8331"
    uid: 3bcc17ce-1f26-404c-a2c0-8fc284524919
  spec:
    progressDeadlineSeconds: 600
    replicas: 12
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: checkout
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: checkout
      spec:
        containers:
        - env:
          - name: CURRENCY
            value: EUR
          - name: LEGACY_CART
            value: "true"
          image: registry.example.com/checkout:2.3.0
          imagePullPolicy: IfNotPresent
          name: checkout
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        - image: registry.example.com/card-gateway:1.8.1-hotfix
          imagePullPolicy: IfNotPresent
          name: gateway
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccount: checkout
        serviceAccountName: checkout
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata:
    creationTimestamp: "2026-12-25T13:27:08Z"
    managedFields:
    - apiVersion: autoscaling/v2
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:maxReplicas: {}
          f:minReplicas: {}
          f:scaleTargetRef:
            f:apiVersion: {}
            f:kind: {}
            f:name: {}
      manager: deploy
      operation: Apply
      time: "2026-12-25T13:27:08Z"
    name: checkout
    namespace: payments
    resourceVersion: "8324"
    uid: 31f19a67-0e0e-4321-b577-a437203b5591
  spec:
    maxReplicas: 20
    metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 80
          type: Utilization
      type: Resource
    minReplicas: 3
    scaleTargetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
  status:
    currentMetrics: null
    desiredReplicas: 0
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T13:27:08Z"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:ports:
            k:{"port":80,"protocol":"TCP"}:
              .: {}
              f:port: {}
              f:targetPort: {}
          f:selector: {}
      manager: deploy
      operation: Apply
      time: "2026-12-25T13:27:08Z"
    name: checkout
    namespace: payments
    resourceVersion: "8326"
    uid: c1d2e7ed-3308-4745-bd63-37f01c7f0bad
  spec:
    clusterIP: 10.0.9.57
    clusterIPs:
    - 10.0.9.57
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - port: 80
      protocol: TCP
      targetPort: http
    selector:
      app: checkout
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  data:
    fraud-checks: strict
    retries: "3"
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T13:27:08Z"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:fraud-checks: {}
      manager: risk-team
      operation: Apply
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:fraud-checks: {}
          f:retries: {}
      manager: deploy
      operation: Apply
      time: "2026-12-25T13:27:08Z"
    name: checkout-flags
    namespace: payments
    resourceVersion: "8332"
    uid: 5152dbee-749e-4525-8c0c-999d3080982f
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-25T13:27:08Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:selector: {}
          f:serviceName: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"ledger"}:
                  .: {}
                  f:image: {}
                  f:name: {}
                  f:volumeMounts:
                    k:{"mountPath":"/var/lib/ledger"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
          f:volumeClaimTemplates: {}
      manager: deploy
      operation: Apply
      time: "2026-12-25T13:27:08Z"
    name: ledger
    namespace: payments
    resourceVersion: "8328"
    uid: b144033e-f784-47d2-a1e7-105c419d4713
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: ledger
    serviceName: ledger
    template:
      metadata:
        labels:
          app: ledger
      spec:
        containers:
        - image: registry.example.com/ledger:5.1.2
          imagePullPolicy: IfNotPresent
          name: ledger
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
          - mountPath: /var/lib/ledger
            name: data
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 50Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 0
    replicas: 0
kind: List
metadata:
  resourceVersion: ""
