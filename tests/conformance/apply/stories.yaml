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
