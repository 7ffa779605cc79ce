# A kind from seeds.yaml, then edits that are applied in turn. The server may refuse any of them.
service-types:
  - Service
  - {}
  - spec: {type: NodePort}
  - spec: {ports: [{name: http, port: 81}]}
  - spec: {type: LoadBalancer, externalTrafficPolicy: Local}
  - spec: {allocateLoadBalancerNodePorts: false}
  - spec: {loadBalancerClass: example.com/other}
  - spec: {type: ClusterIP, externalTrafficPolicy: null, allocateLoadBalancerNodePorts: null}
  - spec: {ipFamilyPolicy: PreferDualStack}
  - spec: {ipFamilyPolicy: null}
  - spec: {externalIPs: [192.0.2.1]}
  - spec: {externalIPs: null, sessionAffinity: ClientIP}
  - spec: {sessionAffinity: null, internalTrafficPolicy: Local}
  - spec: {type: ExternalName, externalName: example.com, internalTrafficPolicy: null}
  - spec: {type: ClusterIP, externalName: null, clusterIP: None, selector: null}
  - spec: {clusterIP: null}
  - spec: {type: NodePort}
service-without-selector:
  - Service
  - spec: {clusterIP: None, selector: null, ports: null}
  - spec: {ipFamilyPolicy: SingleStack}
  - spec: {clusterIP: ""}
job:
  - Job
  - {}
  - spec: {suspend: true}
  - spec: {template: {spec: {nodeSelector: {disk: ssd}}}}
  - spec: {template: {metadata: {annotations: {note: one}}}}
  - spec: {completions: 5}
  - spec: {activeDeadlineSeconds: 60, backoffLimit: null}
  - metadata: {labels: {team: shop}}
  - metadata: {labels: null}
  - spec: {podReplacementPolicy: Failed}
  - spec: {manualSelector: true}
job-with-the-labels-of-its-pods:
  - Job
  - {metadata: {labels: {team: shop}}, spec: {template: {metadata: {labels: {team: shop}}}}}
  - spec: {suspend: true}
job-with-its-own-selector:
  - Job
  - spec: {selector: {matchLabels: {app: run}}, template: {metadata: {labels: {app: run}}}}
  - spec:
      manualSelector: true
      selector: {matchLabels: {app: run}}
      template: {metadata: {labels: {app: run}}}
cron-job:
  - CronJob
  - spec: {timeZone: Europe/Nowhere}
  - spec: {schedule: "TZ=UTC 0 1 * * *"}
  - spec: {schedule: "0 1 * * 7"}
  - spec: {schedule: "@every 1h", timeZone: Europe/Paris}
  - spec: {schedule: "0,30 */2 ? JAN-MAR 1-5", suspend: true}
  - spec: {jobTemplate: {metadata: {creationTimestamp: null, labels: {a: b}}}}
  - spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: null}}}}}
secret:
  - Secret
  - {type: kubernetes.io/tls}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{"}}
  - {type: null, data: {user: "YW\nRtaW4=", empty: ""}}
  - {data: {other: eA}}
  - immutable: true
  - stringData: {pin: other}
  - immutable: null
stateful-set:
  - StatefulSet
  - {}
  - spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}
  - spec: {updateStrategy: {type: RollingUpdate}}
  - spec: {updateStrategy: null}
  - spec: {updateStrategy: {type: OnDelete}}
  - spec: {podManagementPolicy: Parallel}
  - spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, ordinals: {start: 1}}
  - spec:
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "1073741824"}}}
daemon-set:
  - DaemonSet
  - {}
  - spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}
  - spec: {updateStrategy: {type: null, rollingUpdate: {maxSurge: 1}}}
  - spec: {updateStrategy: {type: null, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
  - spec: {template: {metadata: {annotations: {restart: now}}}}
deployment-strategy:
  - Deployment
  - spec: {strategy: null}
  - spec: {strategy: {type: Recreate}}
  - spec: {strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}
  - spec: {strategy: {type: Recreate, rollingUpdate: null}}
  - spec: {template: {spec: {serviceAccountName: "", serviceAccount: ""}}}
autoscaler-versions:
  - HorizontalPodAutoscaler
  - {}
  - spec: {behavior: {scaleUp: {selectPolicy: Disabled}}}
  - spec: {minReplicas: 0}
  - spec: {behavior: null, metrics: null}
  - {apiVersion: autoscaling/v1, spec: {targetCPUUtilizationPercentage: 50}}
  - spec: {maxReplicas: 20}
claim:
  - PersistentVolumeClaim
  - spec: {storageClassName: "", dataSource: {kind: PersistentVolumeClaim, name: other}}
  - spec: {volumeName: disk}
  - spec: {volumeName: other}
  - spec: {accessModes: [ReadWriteMany]}
  - spec: {volumeMode: Block}
network-policy:
  - NetworkPolicy
  - spec: {egress: null}
  - spec: {egress: [{}]}
  - spec: {policyTypes: [Egress], ingress: []}
  - spec: {policyTypes: null, podSelector: null}
role:
  - Role
  - rules: []
  - rules: [{apiGroups: [""], resources: [pods], verbs: []}]
  - rules: null
pod:
  - Pod
  - {}
  - spec: {containers: [{name: tool, image: "tool:2", resources: {limits: {cpu: 100m}}}]}
  - spec: {tolerations: [{key: spot, operator: Exists}]}
  - spec: {activeDeadlineSeconds: 60}
  - spec: {restartPolicy: Never}
emptied-struct:
  - Deployment
  - spec: {template: {spec: {dnsConfig: {searches: [example.com]}}}}
  - spec: {template: {spec: {dnsConfig: {searches: null}}}}
  - {}
defaulted-empty-key:
  - Deployment
  - spec: {template: {spec: {imagePullSecrets: [{}]}}}
  - spec: {replicas: 5}
template-metadata:
  - Deployment
  - spec: {template: {metadata: {ownerReferences: [{uid: one}]}}}
  - spec: {template: {metadata: {labels: {"a b": c}}}}
  - spec: {template: {metadata: {annotations: {"a b": c}}}}
  - metadata: {ownerReferences: [{uid: one}]}
job-template-metadata:
  - CronJob
  - spec: {jobTemplate: {metadata: {labels: {"a b": c}, ownerReferences: [{uid: one}]}}}
suspended-job:
  - Job
  - spec: {suspend: true}
  - spec: {template: {metadata: {name: other}}}
  - spec: {template: {spec: {affinity: {nodeAffinity: {}}}}}
  - spec: {template: {spec: {affinity: {podAffinity: {}}}}}
  - spec: {template: {spec: {affinity: null}}}
exit-codes:
  - CronJob
  - {}
  - spec: {jobTemplate: {spec: {completionMode: Indexed, completions: 2, maxFailedIndexes: 1}}}
  - spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}
  - spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [0]}}]}}}}
  - spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [2, 1]}}]}}}}
  - spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1], containerName: none}}]}}}}
  - spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: NotIn, values: [0, 1]}}]}}}}
empty-parameters:
  - StorageClass
  - parameters: null
  - parameters: {}
  - allowVolumeExpansion: true
containers-and-their-pod:
  - Deployment
  - spec: {template: {spec: {containers: [{name: a, image: a, lifecycle: {preStop: {sleep: {seconds: 30}}}}]}}}
  - spec: {template: {spec: {terminationGracePeriodSeconds: 29}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, resources: {claims: [{name: gpu}]}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, resources: {limits: {example.com/gpu: 500m}}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, resources: {limits: {example.com/gpu: 1}}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, resources: {limits: {hugepages-2Mi: 2Mi}}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {procMount: Unmasked}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1}]}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 3Mi}}}]}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024Ki}}}]}]}}}
  - spec: {template: {spec: {hostUsers: false, hostNetwork: true}}}
  - spec: {template: {spec: {os: {name: windows}, securityContext: {runAsUser: 1}}}}
  - spec: {template: {spec: {securityContext: {sysctls: [{name: Bad Name, value: "1"}]}}}}
  - spec: {template: {spec: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}}}
  - spec: {template: {spec: {dnsConfig: {searches: [a b]}}}}
  - spec: {template: {spec: {dnsConfig: {searches: [., _tcp.example.com.]}}}}
  - spec: {template: {spec: {dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}}}}
volumes:
  - Deployment
  - spec: {template: {spec: {volumes: [{name: v}], containers: [{name: a, image: a}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]}]}}}
  - spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v, recursiveReadOnly: Enabled}]}]}}}
  - spec: {template: {spec: {volumes: [{name: w, hostPath: {path: /a/../b}}]}}}
  - spec: {template: {spec: {volumes: [{name: w, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: spec.nodeName}}]}}]}}}
pod-deadline:
  - Pod
  - spec: {activeDeadlineSeconds: 60}
  - spec: {activeDeadlineSeconds: 61}
  - spec: {activeDeadlineSeconds: 59}
  - spec: {activeDeadlineSeconds: null}
  - spec: {schedulingGates: [{name: wait}]}
claim-class-annotation:
  - PersistentVolumeClaim
  - metadata: {annotations: {volume.beta.kubernetes.io/storage-class: slow}}
  - metadata: {annotations: {volume.beta.kubernetes.io/storage-class: fast}}
expansion-secret:
  - PersistentVolume
  - spec: {hostPath: null, nfs: null, local: null, csi: {driver: example.com, volumeHandle: one}}
  - spec: {csi: {controllerExpandSecretRef: {name: one, namespace: default}}}
  - spec: {csi: {controllerExpandSecretRef: {name: two}}}
metric-targets:
  - HorizontalPodAutoscaler
  - {}
  - spec: {behavior: {scaleUp: {policies: []}}}
  - spec: {metrics: [{type: Pods, pods: {metric: {name: q}, target: {type: Value, value: 1}}}]}
  - spec: {metrics: [{type: External, external: {metric: {name: q}, target: {type: Value, value: 0}}}]}
  - spec: {metrics: [{type: External, external: {metric: {name: q}, target: {type: Value, value: 1, averageValue: 1}}}]}
service-addresses:
  - Service
  - {}
  - spec: {externalIPs: [127.0.0.1]}
  - metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}
  - spec: {type: LoadBalancer}
  - metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: office}}
  - metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/8, 192.0.2.0/24"}}
ingress-class:
  - Ingress
  - {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b}}
  - {}
  - {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b}}
pod-security:
  - Namespace
  - metadata: {labels: {pod-security.kubernetes.io/enforce: strict}}
  - metadata: {labels: {pod-security.kubernetes.io/warn: baseline, pod-security.kubernetes.io/warn-version: v1.30}}
  - metadata: {labels: {pod-security.kubernetes.io/warn-version: "1.30"}}
priority:
  - PriorityClass
  - value: 1000000001
  - value: 1000000000
quota:
  - ResourceQuota
  - spec: {scopes: [BestEffort], hard: {requests.cpu: 1}}
  - spec: {hard: {pods: 1500m}}
  - spec: {hard: {pods: 2, requests.cpu: 1500m}}
ssh-key:
  - Secret
  - {type: kubernetes.io/ssh-auth, data: {ssh-privatekey: ""}}
  - {type: kubernetes.io/ssh-auth, data: {ssh-privatekey: a2V5}}
replication-controller:
  - ReplicationController
  - {}
  - spec: {minReadySeconds: -1}
