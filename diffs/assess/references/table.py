"""List the fields by which one object names another. A new kind of reference takes one line."""

from typing import Final, Literal, NamedTuple, TypeAlias

from diffs.model.resource import group_of
from diffs.model.review import Level
from diffs.model.values import Object

GroupKind: TypeAlias = tuple[str, str]


class Need(NamedTuple):
    """One kind of reference. Kinds are written `Kind.group`, and `*` is each item of a list.

    The map that holds the name may also have `namespace` and `optional`. If it has `kind`, then
    that, with its `apiGroup`, `group` or `apiVersion`, takes the place of `target`.
    """

    # The path to the name. Its last step may have dots after `annotations`.
    path: str
    target: str
    # What happens without the target.
    harm: str
    # The paths, from the map that holds the name, to a key or port that the target must have.
    parts: str = ""
    level: Level = "high"
    # Whether a pod reads the target only as it starts, or as files that the kubelet refreshes.
    read: Literal["once", "files"] | None = None
    # The port that is meant if none is written.
    default_part: str | None = None
    # How the name may give a namespace too: `namespace/name`, or a Service's DNS name.
    form: Literal["path", "host"] | None = None

    def steps(self) -> list[str]:
        path, marker, key = self.path.partition(".annotations.")
        return path.split(".") + (["annotations", key] if marker else [])


_START: Final = "new pods cannot start"
_CREATE: Final = "new pods are refused"
_PULL: Final = "new pods cannot pull private images"
_ROUTE: Final = "requests to that backend fail"
_TLS: Final = "the host loses its certificate"
_SCALE: Final = "nothing is autoscaled"
_CLAIM: Final = "a claim that is not bound yet gets no volume"
_GRANT: Final = "the subjects lose those permissions"
_CALL: Final = "the API server's calls to it fail"
_SYNC: Final = "it stops reconciling"
_MACHINE: Final = "no new machine can be made"
_CLUSTER: Final = "the Cluster loses it and cannot reconcile"
_ITEMS: Final = "items.*.key"
_PORT: Final = "port.number port.name"
_STORAGE_CLASS: Final = "StorageClass.storage.k8s.io"
_GATEWAY: Final = "gateway.networking.k8s.io"
_RBAC: Final = "rbac.authorization.k8s.io"
_ISSUER: Final = "Issuer.cert-manager.io"
_RENEW: Final = "the certificate is not renewed"
_METRICS: Final = "the autoscaler cannot read its metrics"
_CLOUD: Final = "its controller cannot sign in"
_INFRASTRUCTURE: Final = "infrastructure.cluster.x-k8s.io"
_ADMISSION: Final = "admissionregistration.k8s.io"
_NGINX: Final = "nginx.ingress.kubernetes.io"
_SOURCE: Final = "GitRepository.source.toolkit.fluxcd.io"
# The target of a reference that always says its own kind and group.
ANY: Final = "*"

_CONTAINER: Final = (
    Need("env.*.valueFrom.configMapKeyRef.name", "ConfigMap", _START, "key", read="once"),
    Need("env.*.valueFrom.secretKeyRef.name", "Secret", _START, "key", read="once"),
    Need("envFrom.*.configMapRef.name", "ConfigMap", _START, read="once"),
    Need("envFrom.*.secretRef.name", "Secret", _START, read="once"),
)
SUB_PATH: Final = Need("", "", "new pods find an empty folder in place of the file", read="once")


def _under(prefixes: str, *needs: Need) -> tuple[Need, ...]:
    return tuple(n._replace(path=f"{at}.{n.path}") for at in prefixes.split() for n in needs)


_POD: Final = (
    *_under("containers.* initContainers.*", *_CONTAINER),
    *_under(
        "volumes.* volumes.*.projected.sources.*",
        Need("configMap.name", "ConfigMap", _START, _ITEMS, read="files"),
    ),
    Need("volumes.*.secret.secretName", "Secret", _START, _ITEMS, read="files"),
    Need("volumes.*.projected.sources.*.secret.name", "Secret", _START, _ITEMS, read="files"),
    Need("volumes.*.csi.nodePublishSecretRef.name", "Secret", _START),
    Need("volumes.*.azureFile.secretName", "Secret", _START),
    Need(
        "volumes.*.csi.volumeAttributes.secretProviderClass",
        "SecretProviderClass.secrets-store.csi.x-k8s.io",
        _START,
    ),
    Need("volumes.*.persistentVolumeClaim.claimName", "PersistentVolumeClaim", _START),
    Need("volumes.*.ephemeral.volumeClaimTemplate.spec.storageClassName", _STORAGE_CLASS, _START),
    Need("imagePullSecrets.*.name", "Secret", _PULL),
    Need("serviceAccountName", "ServiceAccount", _CREATE),
    Need("serviceAccount", "ServiceAccount", _CREATE),
    Need("priorityClassName", "PriorityClass.scheduling.k8s.io", _CREATE),
    Need("runtimeClassName", "RuntimeClass.node.k8s.io", _CREATE),
)
_TEMPLATE: Final = _under("spec.template.spec", *_POD)
# For pods that come and go by themselves, and so keep no old value.
_PASSING_POD: Final = tuple(need._replace(read=None) for need in _POD)
_CALLED: Final = Need("service.name", "Service", _CALL, "port", default_part="443")
_TRIGGER: Final = Need(
    "spec.triggers.*.authenticationRef.name", "TriggerAuthentication.keda.sh", _METRICS
)
_AUTOSCALED: Final = Need("spec.scaleTargetRef.name", "Deployment.apps", _SCALE)
_MACHINES: Final = (
    Need("infrastructureRef.name", ANY, _MACHINE),
    Need("bootstrap.configRef.name", ANY, _MACHINE),
)

# The keys are the kinds that refer, separated by spaces.
NEEDS: Final[dict[str, tuple[Need, ...]]] = {
    "Deployment.apps DaemonSet.apps ReplicaSet.apps ReplicationController Job.batch": _TEMPLATE,
    "CronJob.batch": _under("spec.jobTemplate.spec.template.spec", *_POD),
    "Pod": _under("spec", *_POD),
    "Service.serving.knative.dev": _under("spec.template.spec", *_PASSING_POD),
    "ScaledJob.keda.sh": (*_under("spec.jobTargetRef.template.spec", *_PASSING_POD), _TRIGGER),
    "StatefulSet.apps": (
        *_TEMPLATE,
        Need("spec.serviceName", "Service", "its pods lose their DNS names"),
        Need("spec.volumeClaimTemplates.*.spec.storageClassName", _STORAGE_CLASS, _CLAIM),
    ),
    "Rollout.argoproj.io": (
        *_TEMPLATE,
        Need("spec.workloadRef.name", "Deployment.apps", _SYNC),
        Need("spec.strategy.canary.stableService", "Service", _SYNC),
        Need("spec.strategy.canary.canaryService", "Service", _SYNC),
        Need("spec.strategy.blueGreen.activeService", "Service", _SYNC),
        Need("spec.strategy.blueGreen.previewService", "Service", _SYNC),
    ),
    "PersistentVolumeClaim": (
        Need("spec.storageClassName", _STORAGE_CLASS, _CLAIM),
        Need("spec.volumeName", "PersistentVolume", "the claim loses its volume"),
    ),
    "ServiceAccount": (Need("imagePullSecrets.*.name", "Secret", _PULL),),
    f"RoleBinding.{_RBAC} ClusterRoleBinding.{_RBAC}": (
        Need("roleRef.name", f"Role.{_RBAC}", _GRANT),
    ),
    "Ingress.networking.k8s.io": (
        *_under(
            "spec.defaultBackend spec.rules.*.http.paths.*.backend",
            Need("service.name", "Service", _ROUTE, _PORT),
        ),
        Need("spec.tls.*.secretName", "Secret", _TLS),
        Need("spec.ingressClassName", "IngressClass.networking.k8s.io", "nothing serves it"),
        *_under(
            "metadata.annotations",
            Need("cert-manager.io/issuer", _ISSUER, _RENEW),
            Need("cert-manager.io/cluster-issuer", f"Cluster{_ISSUER}", _RENEW),
            Need(f"{_NGINX}/auth-secret", "Secret", "its requests fail", form="path"),
            Need(f"{_NGINX}/auth-tls-secret", "Secret", "its requests fail", form="path"),
        ),
    ),
    " ".join(f"{kind}Route.{_GATEWAY}" for kind in ("HTTP", "GRPC", "TLS", "TCP", "UDP")): (
        Need("spec.rules.*.backendRefs.*.name", "Service", _ROUTE, "port"),
        Need(
            "spec.rules.*.filters.*.requestMirror.backendRef.name",
            "Service",
            "no request is mirrored",
            level="medium",
        ),
        Need("spec.parentRefs.*.name", f"Gateway.{_GATEWAY}", "nothing serves it", "sectionName"),
    ),
    f"Gateway.{_GATEWAY}": (
        Need("spec.gatewayClassName", f"GatewayClass.{_GATEWAY}", "nothing serves it"),
        Need("spec.listeners.*.tls.certificateRefs.*.name", "Secret", _TLS),
    ),
    "Route.route.openshift.io": (Need("spec.to.name", "Service", _ROUTE),),
    "IngressRoute.traefik.io": (
        Need("spec.routes.*.services.*.name", "Service", _ROUTE, "port"),
        Need("spec.routes.*.middlewares.*.name", "Middleware.traefik.io", "its requests fail"),
        Need("spec.tls.secretName", "Secret", _TLS),
    ),
    "VirtualService.networking.istio.io": _under(
        "spec.http.* spec.tcp.* spec.tls.*",
        Need("route.*.destination.host", "Service", _ROUTE, "port.number", form="host"),
    ),
    "HorizontalPodAutoscaler.autoscaling": (_AUTOSCALED,),
    "ScaledObject.keda.sh": (_AUTOSCALED, _TRIGGER),
    "TriggerAuthentication.keda.sh": (
        Need("spec.secretTargetRef.*.name", "Secret", _METRICS, "key"),
    ),
    "VerticalPodAutoscaler.autoscaling.k8s.io": (
        Need("spec.targetRef.name", "Deployment.apps", _SCALE, level="medium"),
    ),
    f"ValidatingWebhookConfiguration.{_ADMISSION} MutatingWebhookConfiguration.{_ADMISSION}": (
        _under("webhooks.*.clientConfig", _CALLED)
    ),
    f"ValidatingAdmissionPolicyBinding.{_ADMISSION}": (
        Need("spec.policyName", f"ValidatingAdmissionPolicy.{_ADMISSION}", "it enforces nothing"),
    ),
    "APIService.apiregistration.k8s.io": _under("spec", _CALLED),
    "CustomResourceDefinition.apiextensions.k8s.io": _under(
        "spec.conversion.webhook.clientConfig", _CALLED
    ),
    "Certificate.cert-manager.io": (Need("spec.issuerRef.name", _ISSUER, _RENEW),),
    _ISSUER: (Need("spec.ca.secretName", "Secret", "it issues no certificate"),),
    " ".join(f"{kind}Repository.source.toolkit.fluxcd.io" for kind in ("Git", "Helm", "OCI")): (
        Need("spec.secretRef.name", "Secret", _SYNC),
    ),
    " ".join(
        [f"ProviderConfig.{name}.upbound.io" for name in ("aws", "azure", "gcp")]
        + [f"ProviderConfig.{name}.crossplane.io" for name in ("aws", "helm", "kubernetes")]
    ): (Need("spec.credentials.secretRef.name", "Secret", _CLOUD, "key"),),
    f"AWSCluster.{_INFRASTRUCTURE} AzureCluster.{_INFRASTRUCTURE}": (
        Need("spec.identityRef.name", f"AWSClusterRoleIdentity.{_INFRASTRUCTURE}", _CLOUD),
    ),
    "ExternalSecret.external-secrets.io": (
        Need("spec.secretStoreRef.name", "SecretStore.external-secrets.io", _SYNC),
    ),
    "Kustomization.kustomize.toolkit.fluxcd.io": (
        Need("spec.sourceRef.name", _SOURCE, _SYNC),
        Need("spec.dependsOn.*.name", "Kustomization.kustomize.toolkit.fluxcd.io", _SYNC),
        Need("spec.postBuild.substituteFrom.*.name", "ConfigMap", _SYNC),
        Need("spec.decryption.secretRef.name", "Secret", _SYNC),
        Need("spec.serviceAccountName", "ServiceAccount", _SYNC),
    ),
    "HelmRelease.helm.toolkit.fluxcd.io": (
        Need("spec.chart.spec.sourceRef.name", _SOURCE, _SYNC),
        Need("spec.chartRef.name", _SOURCE, _SYNC),
        Need("spec.dependsOn.*.name", "HelmRelease.helm.toolkit.fluxcd.io", _SYNC),
        Need("spec.valuesFrom.*.name", "ConfigMap", _SYNC, "valuesKey"),
        Need("spec.serviceAccountName", "ServiceAccount", _SYNC),
    ),
    "Application.argoproj.io": (Need("spec.project", "AppProject.argoproj.io", _SYNC),),
    "Composition.apiextensions.crossplane.io": (
        Need("spec.pipeline.*.functionRef.name", "Function.pkg.crossplane.io", _SYNC),
    ),
    "ClusterResourceSet.addons.cluster.x-k8s.io": (
        Need("spec.resources.*.name", "ConfigMap", "new Clusters do not get it"),
    ),
    "KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io": (
        Need("spec.template.spec.files.*.contentFrom.secret.name", "Secret", _MACHINE, "key"),
    ),
    # The plan of each Cluster of the class fails too, so this is for those that are out of sight.
    "ClusterClass.cluster.x-k8s.io": _under(
        "spec.infrastructure spec.controlPlane spec.controlPlane.machineInfrastructure "
        + " ".join(
            f"spec.workers.{groups}.*.{level}{part}"
            for groups in ("machineDeployments", "machinePools")
            for level in ("", "template.")
            for part in ("bootstrap", "infrastructure")
        ),
        *(
            Need(f"{field}.name", ANY, "its Clusters cannot reconcile", level="medium")
            for field in ("ref", "templateRef")
        ),
    ),
    "Cluster.cluster.x-k8s.io": (
        Need("spec.infrastructureRef.name", ANY, _CLUSTER),
        Need("spec.controlPlaneRef.name", ANY, _CLUSTER),
    ),
    " ".join(f"Machine{kind}.cluster.x-k8s.io" for kind in ("Deployment", "Set", "Pool")): _under(
        "spec.template.spec", *_MACHINES
    ),
    " ".join(
        f"{kind}ControlPlane.controlplane.cluster.x-k8s.io"
        for kind in ("Kubeadm", "RKE2", "KThrees", "Talos", "K0s")
    ): (
        *_under("spec spec.machineTemplate spec.machineTemplate.spec", _MACHINES[0]),
        Need("spec.infrastructureTemplate.name", ANY, _MACHINE),
        Need("spec.kubeadmConfigSpec.files.*.contentFrom.secret.name", "Secret", _MACHINE, "key"),
    ),
}

# The kinds that have no namespace, beside those whose name starts with `Cluster`.
CLUSTER_SCOPED: Final = frozenset(
    {"StorageClass", "PriorityClass", "RuntimeClass", "IngressClass", "GatewayClass"}
    | {"PersistentVolume", "Function", "Composition", "APIService", "CustomResourceDefinition"}
    | {"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ProviderConfig"}
    | {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}
    | {f"AWSCluster{kind}Identity" for kind in ("Role", "Static", "Controller")}
)
# Kubernetes puts these back in every namespace.
RESTORED: Final = frozenset({("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")})


def group_kind(written: str) -> GroupKind:
    kind, _, group = written.partition(".")
    return group, kind


REFERRERS: Final = {group_kind(k): needs for kinds, needs in NEEDS.items() for k in kinds.split()}


def is_in_graph(body: Object) -> bool:
    """Tell the objects that may be an end of a reference from, say, a cloud resource."""
    group = group_of(str(body.get("apiVersion")))
    return "." not in group or group.endswith(".k8s.io") or (group, body.get("kind")) in REFERRERS
