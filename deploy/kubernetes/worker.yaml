apiVersion: apps/v1
kind: Deployment
metadata:
  name: topoplan-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        - name: topoplan
          args: [worker]
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              memory: 9Gi # Two queues, two jobs on each, and 2 GB a job.
