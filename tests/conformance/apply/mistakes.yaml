# Likely mistakes and their valid neighbours, as edits of a kind from seeds.yaml. `container` and
# `pod` edit a Deployment; `schema` is a CRD's schema for `spec`, and `v` in `crd` is its version.
container:
  - {image: " nginx:1"}
  - {ports: [{containerPort: 80, name: http}, {containerPort: 81, name: http}]}
  - {ports: [{containerPort: 80, protocol: tcp}]}
  - {env: [{name: A, valueFrom: {}}]}
  - {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}
  - {env: [{name: A, valueFrom: {secretKeyRef: {name: a}}}]}
  - {resources: {limits: {memory: 128m}}}
  - {resources: {requests: {nvidia.com/gpu: 1}}}
  - {livenessProbe: {httpGet: {port: "8080"}}}
  - {livenessProbe: {httpGet: {path: /x}}}
  - {readinessProbe: {initialDelaySeconds: 3}}
  - {livenessProbe: {exec: {command: []}}}
  - {lifecycle: {preStop: {}}}
  - {securityContext: {seccompProfile: {type: Localhost, localhostProfile: /a}}}
  - {volumeDevices: [{name: x, devicePath: /dev/x}]}
  - {restartPolicy: Always}
  - {terminationMessagePolicy: file}
pod:
  - {volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], containers: [{name: a, image: a, volumeDevices: [{name: v, devicePath: /d}]}]}
  - {volumes: [{name: v, csi: {driver: Secrets-Store.csi.k8s.io, nodePublishSecretRef: {name: a}}}]}
  - {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: p}}, {secret: {name: s, items: [{key: a, path: p}]}}, {}]}}]}
  - {volumes: [{name: v, configMap: {name: c, items: [{key: a, path: .env}, {key: b, path: a/..b}]}}]}
  - {volumes: [{name: v, ephemeral: {volumeClaimTemplate: {metadata: {creationTimestamp: null}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}
  - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["3"]}], matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]}]}}}}
  - {hostNetwork: true, securityContext: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}}
  - {containers: []}
  - {volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], containers: [{name: a, image: a, volumeDevices: [{name: v, devicePath: /d}], volumeMounts: [{name: v, mountPath: /m}]}]}
  - {volumes: [{name: v, emptyDir: {}}], containers: [{name: a, image: a, volumeDevices: [{name: v, devicePath: /d}]}]}
  - {volumes: [{name: v, configMap: {name: c, defaultMode: 755}}]}
  - {volumes: [{name: v, configMap: {name: c, items: [{key: a, path: ..a}]}}]}
  - {volumes: [{name: v, projected: {sources: [{configMap: {name: c}, secret: {name: s}}]}}]}
  - {volumes: [{name: v, projected: {sources: [{configMap: {name: c, items: [{key: a, path: p}]}}, {secret: {name: s, items: [{key: a, path: p}]}}]}}]}
  - {volumes: [{name: v, csi: {driver: "Bad Driver"}}]}
  - {volumes: [{name: v, csi: {driver: a.io, nodePublishSecretRef: {}}}]}
  - {volumes: [{name: v, nfs: {server: a, path: b}}]}
  - {volumes: [{name: v, ephemeral: {volumeClaimTemplate: {metadata: {name: x}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}
  - {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}
  - {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: ["a b"]}]}
  - {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z}]}
  - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}
  - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: ["a,b"]}]}]}}}}
  - {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: In, values: ["a,b"]}]}}]}}}
  - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: spec.x, operator: In, values: [a]}]}]}}}}
  - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}]}}}}
  - {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaces: [Bad]}]}}}
  - {tolerations: [{key: a, operator: exists}]}
  - {tolerations: [{key: a, effect: ""}]}
  - {imagePullSecrets: [{name: a}, {name: a}]}
  - {securityContext: {sysctls: [{name: a.b, value: "1"}, {name: a.b, value: "2"}]}}
  - {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
  - {initContainers: [{name: i, image: a, ports: [{containerPort: 1, hostPort: 2}]}], hostNetwork: true}
  - {serviceAccountName: "", serviceAccount: b}
  - {priority: 5}
Deployment:
  - {spec: {template: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-10"}}}}}
  - {spec: {template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/none: runtime/default}}}}}
  - {spec: {template: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}}}}
  - {spec: {strategy: {rollingUpdate: {maxSurge: "1"}}}}
  - {metadata: {selfLink: /x}}
  - {metadata: {deletionTimestamp: "2020-01-01T00:00:00Z", deletionGracePeriodSeconds: 0}}
StatefulSet:
  - {spec: {template: {spec: {containers: [{name: a, image: a, volumeDevices: [{name: data, devicePath: /d}]}]}}}}
  - {spec: {template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: runtime/default}}, spec: {containers: [{name: a, image: a}]}}}}
  - {spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]}}
  - {spec: {revisionHistoryLimit: -1}}
  - {spec: {serviceName: a.b}}
Job:
  - {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
  - {metadata: {name: a.b}, spec: {completionMode: Indexed, completions: 2}}
  - {spec: {podReplacementPolicy: TerminatingOrFailed, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {spec: {restartPolicy: Never}}}}
  - {spec: {podFailurePolicy: {rules: [{action: FailIndex, onPodConditions: [{type: DisruptionTarget}]}]}, template: {spec: {restartPolicy: Never}}}}
  - {spec: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1, maxFailedIndexes: 3, template: {spec: {restartPolicy: Never}}}}
CronJob:
  - {spec: {schedule: "@every 1h30m"}}
  - {spec: {jobTemplate: {spec: {podReplacementPolicy: Failed, podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: Never}}}}}}
  - {spec: {schedule: "@every day"}}
  - {spec: {schedule: "0 0 L * *"}}
  - {spec: {schedule: "0 0 0 * * *"}}
  - {spec: {schedule: "CRON_TZ=UTC 0 0 * * *"}}
  - {spec: {timeZone: Local}}
  - {spec: {timeZone: utc}}
  - {spec: {schedule: "*/5 1-23/2 * * MON-FRI"}}
Service:
  - {spec: {ports: [{name: a, port: 80, targetPort: "8080"}]}}
  - {spec: {ports: [{name: a, port: 80, targetPort: ""}]}}
  - {spec: {ipFamilies: [IPv4, IPv4]}}
  - {spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv4, IPv6]}}
  - {spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1]}}
  - {spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1/8]}}
  - {spec: {type: ExternalName, externalName: "https://a.example"}}
Ingress:
  - {spec: {rules: [{host: a.example, http: {paths: [{path: /, backend: {service: {name: a, port: {number: 1}}}}]}}]}}
  - {spec: {rules: [{host: a.example, http: {paths: []}}]}}
  - {spec: {rules: [{host: "a.example:80"}]}}
  - {spec: {rules: [{host: "*"}]}}
  - {spec: {rules: [{http: {paths: [{path: "/a%2fb", pathType: Prefix, backend: {service: {name: a, port: {number: 1}}}}]}}]}}
  - {spec: {defaultBackend: {service: {name: a}}}}
  - {spec: {tls: [{hosts: [10.0.0.1]}]}}
  - {spec: {tls: [{hosts: [""]}]}}
  - {spec: {defaultBackend: {service: null, resource: {kind: "a/b", name: x}}}}
NetworkPolicy:
  - {spec: {ingress: [{ports: [{port: "53"}]}]}}
  - {spec: {egress: [{to: [{ipBlock: {cidr: 10.0.0.1}}]}]}}
ConfigMap:
  - {data: {a: null}}
  - {binaryData: {a: "!"}}
Secret:
  - {stringData: {a: null}}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "null"}}
PersistentVolumeClaim:
  - {spec: {dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: a}}}
  - {spec: {dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}}}
  - {spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: b, namespace: other}}}
  - {spec: {accessModes: [RWO]}}
PersistentVolume:
  - {spec: {hostPath: null, nfs: null, local: null, csi: {driver: a.io, volumeHandle: h, nodeStageSecretRef: {name: s}}}}
  - {spec: {hostPath: null, nfs: null, local: null, csi: {driver: "a_b", volumeHandle: h}}}
  - {spec: {hostPath: {path: /a}, nfs: null, local: null, csi: null, volumeAttributesClassName: a}}
  - {spec: {hostPath: {path: /a}, nfs: null, local: null, csi: null, mountOptions: [hard]}}
HorizontalPodAutoscaler:
  - {spec: {metrics: [{type: ContainerResource, containerResource: {name: gpu, container: A, target: {type: Utilization, averageUtilization: 5}}}]}}
  - {spec: {scaleTargetRef: {apiVersion: null}}}
PodDisruptionBudget:
  - {spec: {minAvailable: "1", maxUnavailable: null}}
Role:
  - {rules: [{resources: [pods], verbs: [get]}]}
RoleBinding:
  - {subjects: [{kind: ServiceAccount, name: a, apiGroup: rbac.authorization.k8s.io}]}
ResourceQuota:
  - {spec: {scopes: [Terminating, NotTerminating], hard: {pods: 1}}}
  - {spec: {scopes: null, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}}
Namespace:
  - {metadata: {labels: {pod-security.kubernetes.io/enforced: baseline}}}
MutatingWebhookConfiguration:
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/a@b"}, rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*", pods/exec]}]}]}
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [pods, "*"]}]}]}
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1/?x=1"}}]}
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, rules: [{operations: ["*", CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, rules: [{operations: [CREATE], apiGroups: ["*", apps], apiVersions: [v1], resources: [pods]}]}]}
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: ["*", pods]}]}]}
  - {webhooks: [{name: A_.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}}]}
schema:
  - {type: object, additionalProperties: {}}
  - {type: integer, x-kubernetes-validations: [{rule: self > 0, message: a}, {rule: self > 0, message: b}]}
  - {type: array, maxItems: 5, items: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: a}, {rule: self > 0, message: b}]}}
  - {type: array, maxItems: 5, items: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: self > 0}, {rule: self > 0}]}}}}
  - {type: object, maxProperties: 5, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self > 0}, {rule: self > 0}]}}
  - {type: array, items: {type: object, properties: {a: {type: string, unheardOf: 1}}}}
  - {type: array, items: {type: object, properties: {a: {type: string, maxLength: many}}}}
  - {type: array, items: {type: object, required: a, properties: [a]}}
  - {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}
  - {type: array, items: {x-kubernetes-int-or-string: true}, x-kubernetes-list-type: set}
  - {type: array, items: {type: object, required: [a], properties: {a: {type: string}, b: {type: string, default: ""}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b]}
  - {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  - {type: object, properties: {a: {type: array, items: {type: string}}}, anyOf: [{properties: {a: {items: {minLength: 1}}}}]}
  - {type: object, properties: {}, additionalProperties: {type: string}}
  - {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-map-type: atomic}
  - {x-kubernetes-preserve-unknown-fields: true, properties: {a: {description: x}}}
  - {type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}
  - {type: object, properties: {a: {type: string}}, additionalProperties: false}
  - {type: object, properties: {a: {type: string}}, additionalProperties: true}
  - {type: array, items: {description: x}}
  - {type: object, additionalProperties: {description: x}}
  - {type: object, x-kubernetes-preserve-unknown-fields: false}
  - {type: object, $ref: "#/a"}
  - {type: object, definitions: {a: {type: string}}}
  - {type: object, patternProperties: {a: {type: string}}}
  - {type: array, items: {type: object, properties: {a: {type: string}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}
  - {type: array, items: {type: object, properties: {a: {type: string}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [b]}
  - {type: array, items: {type: object}, x-kubernetes-list-type: set}
  - {type: array, items: {type: string}, x-kubernetes-list-type: Set}
  - {type: string, x-kubernetes-list-type: atomic}
  - {type: string, x-kubernetes-map-type: atomic}
  - {type: object, properties: {a: {type: string}}, oneOf: [{type: object, required: [a]}]}
  - {type: object, properties: {a: {type: string}}, oneOf: [{properties: {a: {description: x}}}]}
  - {type: object, properties: {a: {type: string}}, oneOf: [{required: [a]}, {properties: {a: {minLength: 1}}}]}
  - {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
  - {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: a}]}
  - {type: object, x-kubernetes-embedded-resource: true}
  - {type: object, default: {}, required: [a], properties: {a: {type: string, default: x}}}
  - {type: string, pattern: "^(?!a)"}
  - {type: string, pattern: "^[\\p{L}\\p{Z}\\p{N}_.:/=+\\-@]{0,1000}$"}
crd:
  - {v: {schema: {openAPIV3Schema: {type: null, x-kubernetes-preserve-unknown-fields: true}}}}
  - {v: {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 9, description: x}}}}}}}}
  - {spec: {preserveUnknownFields: false}}
  - {metadata: {name: ws.b.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: b.k8s.io}}
  - {metadata: {name: ws.a.x-k8s.io}, spec: {group: a.x-k8s.io}}
  - {v: {schema: {openAPIV3Schema: {type: null, properties: {a: {type: string}}}}}}
  - {v: {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {labels: {type: object}}}}}}}}
  - {v: {schema: {openAPIV3Schema: {properties: {metadata: {type: object, description: x}}}}}}
  - {v: {additionalPrinterColumns: [{name: a, type: text, jsonPath: .a}]}}
  - {v: {additionalPrinterColumns: [{name: a, type: string, jsonPath: a}]}}
  - {v: {subresources: {scale: {specReplicasPath: .a, statusReplicasPath: .status.a}}}}
  - {spec: {preserveUnknownFields: true}}
  - {metadata: {name: ws.a.k8s.io}, spec: {group: a.k8s.io}}
  - {spec: {names: {kind: "W_x"}}}
  - {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1]}}}}
---
# Known differences.
container:
  - {resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}}
  - {securityContext: {windowsOptions: {hostProcess: true}}}
pod:
  - {os: {name: windows}, hostPID: true}
  - {volumes: [{name: v, image: {reference: a}, emptyDir: {}}]}
Deployment:
  - {spec: {template: {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: default}}}}}
  - {metadata: {finalizers: [orphan, foregroundDeletion]}}
  - {metadata: {generateName: "Bad_"}}
  - {metadata: {ownerReferences: [{apiVersion: a/b/c, kind: K, name: n, uid: u}]}}
  - {status: {bogus: 1}}
Job:
  - {spec: {completionMode: Indexed, completions: 2, successPolicy: {rules: [{}]}}}
  - {spec: {template: {metadata: {labels: {job-name: other}}}}}
Service:
  - {metadata: {annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Disabled}}}
NetworkPolicy:
  - {spec: {policyTypes: [Ingress, Egress, Ingress]}}
ResourceQuota:
  - {spec: {scopes: null, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: In, values: [a]}]}}}
LimitRange:
  - {spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 500m}}]}}
MutatingWebhookConfiguration:
  - {webhooks: [{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, matchConditions: [{name: a, expression: "a &&"}]}]}
schema:
  - {type: object, x-kubernetes-validations: [{rule: "self.a >"}]}
  - {type: object, properties: {a: {type: string}}, x-kubernetes-validations: [{rule: "self.b == ''"}]}
