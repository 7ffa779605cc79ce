# The objects that the differential test edits. Each is valid and uses many fields.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels: {app: web, tier: front}
  annotations: {example.com/owner: shop}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 10%}}
  template:
    metadata: {labels: {app: web, version: one}}
    spec:
      serviceAccountName: web
      nodeSelector: {disk: ssd}
      securityContext: {runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      imagePullSecrets: [{name: pull}]
      tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]
      initContainers: [{name: setup, image: busybox, command: [sh, -c, "true"]}]
      containers:
        - name: app
          image: example.com/web:1.0
          args: [--port, "80"]
          ports: [{name: http, containerPort: 80}, {containerPort: 53, protocol: UDP}]
          env:
            - {name: A, value: one}
            - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: C, valueFrom: {secretKeyRef: {name: keys, key: c}}}
            - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          envFrom: [{configMapRef: {name: settings}}]
          resources: {requests: {cpu: 0.25, memory: 64Mi}, limits: {cpu: 1000m, memory: 1.5Gi}}
          readinessProbe: {httpGet: {port: http}, periodSeconds: 5}
          livenessProbe: {grpc: {port: 9000}}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: settings, mountPath: /etc/web}, {name: tmp, mountPath: /tmp}]
        - {name: proxy, image: "example.com/proxy:latest"}
      volumes:
        - {name: settings, configMap: {name: settings, items: [{key: a, path: a.conf}]}}
        - {name: tmp, emptyDir: {sizeLimit: 1024Mi}}
        - {name: keys, secret: {secretName: keys}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
---
apiVersion: apps/v1
kind: StatefulSet
spec:
  serviceName: db
  replicas: 3
  selector: {matchLabels: {app: db}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              podAffinityTerm: {topologyKey: host, labelSelector: {matchLabels: {app: db}}}
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: arch, operator: In, values: [arm64]}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
spec:
  selector: {matchLabels: {app: agent}}
  updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      containers: [{name: agent, image: "agent:1", ports: [{containerPort: 9100}]}]
      volumes: [{name: logs, hostPath: {path: /var/log}}]
---
apiVersion: batch/v1
kind: Job
spec:
  parallelism: 2
  backoffLimit: 1
  ttlSecondsAfterFinished: 60
  template:
    spec: {restartPolicy: Never, containers: [{name: run, image: "run:1"}]}
---
apiVersion: batch/v1
kind: CronJob
spec:
  schedule: "*/5 1-3 * * MON"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: run, image: "run:1", args: [a, b]}]}
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: tool}}
spec:
  containers: [{name: tool, image: "tool:1", resources: {limits: {cpu: 100m}}}]
---
apiVersion: v1
kind: Service
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  selector: {app: web}
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: https}]
---
apiVersion: v1
kind: Service
spec: {clusterIP: None, selector: {app: db}, type: ClusterIP, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
spec: {type: ExternalName, externalName: db.example.com, ports: [{port: 5432}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels: {app: web}
  finalizers: [example.com/one, example.com/two]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: owner, uid: "1234"}]
immutable: false
data: {a: one, b: two, c: ""}
binaryData: {d: AAEC}
---
apiVersion: v1
kind: Secret
type: Opaque
data: {user: YWRtaW4=, other: eA==}
stringData: {pin: fake, user: guest}
---
apiVersion: v1
kind: ServiceAccount
automountServiceAccountToken: false
secrets: [{name: one}, {name: two}]
imagePullSecrets: [{name: pull}]
---
apiVersion: v1
kind: Namespace
metadata: {labels: {team: shop}, annotations: {note: one}}
---
apiVersion: v1
kind: PersistentVolumeClaim
spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteMany]
  nfs: {server: nfs.example.com, path: /data}
---
apiVersion: v1
kind: ResourceQuota
spec: {hard: {requests.cpu: 1500000m, count/widgets.example.com: 10}}
---
apiVersion: v1
kind: LimitRange
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ei}}, {type: Container, max: {cpu: 900}}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: example.com/disk
allowVolumeExpansion: true
parameters: {type: ssd}
mountOptions: [noatime]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
spec: {podInfoOnMount: true}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
value: 1000
description: Important.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
rules:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [web], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
rules: [{nonResourceURLs: [/example], verbs: [get]}]
aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate: example}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
roleRef: {kind: Role, name: reader}
subjects: [{kind: User, name: someone}, {kind: ServiceAccount, name: web, namespace: shop}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  ingressClassName: public
  tls: [{hosts: [shop.example.com], secretName: shop}]
  defaultBackend: {service: {name: web, port: {name: http}}}
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 80, endPort: 90}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
ports: [{port: 80}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 1000m}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 10
  targetCPUUtilizationPercentage: 60
---
apiVersion: policy/v1
kind: PodDisruptionBudget
spec:
  minAvailable: 1
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
spec: {policyName: absent, validationActions: [Audit], matchResources: {}}
---
apiVersion: apps/v1
kind: ReplicaSet
spec:
  selector: {matchExpressions: [{key: app, operator: Exists}]}
  template:
    metadata: {labels: {app: web}}
    spec:
      dnsConfig: {options: [{name: ndots, value: "2"}]}
      hostAliases: [{ip: 192.0.2.1, hostnames: [db]}]
      initContainers:
        - name: logs
          image: logs@sha256:0000000000000000000000000000000000000000000000000000000000000000
          restartPolicy: Always
      containers: [{name: app, image: "localhost:5000/web", startupProbe: {tcpSocket: {port: 80}}}]
      volumes:
        - {name: info, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ReplicationController
spec: {template: {metadata: {labels: {app: old}}, spec: {containers: [{name: old, image: old}]}}}
---
apiVersion: batch/v1
kind: Job
spec:
  suspend: true
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template:
    metadata: {labels: {app: run}}
    spec: {restartPolicy: Never, nodeSelector: {disk: ssd}, containers: [{name: run, image: run}]}
---
apiVersion: v1
kind: Endpoints
subsets: [{addresses: [{ip: 192.0.2.2}, {ip: 192.0.2.1}], ports: [{port: 80}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: absent}
subjects: [{kind: Group, name: nobody}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
spec: {controller: example.com/ingress, parameters: {kind: Settings, name: one}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
handler: sandbox
overhead: {podFixed: {cpu: 0.1}}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
spec: {holderIdentity: one, renewTime: "2026-01-02T04:04:05.000001+01:00"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
webhooks:
  - name: never.called.example
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: absent, name: absent}}
    rules: [{operations: [CREATE], apiGroups: [absent.example], apiVersions: [v1], resources: [things]}]
---
apiVersion: differential.topoplan.example/v1
kind: Gadget
metadata: {labels: {app: gadget}}
spec:
  size: 3
  color: red
  engine: piston
  ratio: 1.5
  port: http
  timeout: 5m
  memory: 1Gi
  note: null
  tags: [a, b, c]
  steps: [{run: build}, {run: test, retries: 2}]
  pools: [{name: one, count: 1}, {name: two, count: 2, zone: east}]
  listeners: [{port: 80}, {port: 53, protocol: UDP}]
  match: {a: one, b: two}
  options: {a: one, b: two}
  limits: {low: 1, high: 5}
  extra: {deep: {list: [1, 2], flag: true}, known: {a: one}}
  embedded: {apiVersion: v1, kind: Thing, metadata: {labels: {a: one}}, data: {a: one}}
