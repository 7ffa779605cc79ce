apiVersion: batch/v1
kind: CronJob
metadata:
  name: invoices
  namespace: shop
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: invoices
            image: registry.example.com/shop/invoices:1.7.3
            env:
            - name: DB_HOST
              valueFrom:
                configMapKeyRef:
                  name: checkout
                  key: DB_HOST
