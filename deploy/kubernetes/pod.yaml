# What the three Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      serviceAccountName: topoplan
      enableServiceLinks: false # They would add TOPOPLAN_* variables.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: migrate
          image: topoplan
          args: [migrate]
          envFrom: &settings
            - configMapRef:
                name: topoplan
            - secretRef:
                name: topoplan
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts: &scratch
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      containers:
        - name: topoplan
          image: topoplan
          envFrom: *settings
          securityContext: *confined
          volumeMounts: *scratch
      volumes:
        - name: data
          emptyDir: {}
        - name: tmp
          emptyDir: {}
