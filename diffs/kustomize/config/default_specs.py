"""Lists the default field specs of Kustomize 5.8.1, with the same omissions."""

from typing import Final

from diffs.kustomize.config.field_specs import FieldSpec, Specs
from diffs.kustomize.resources.identity import Gvk


def _gvk(text: str) -> Gvk:
    """Parse `Kind` or `group/version/Kind`, in which any part may be empty. `*` is every kind."""
    return Gvk(*["", "", *text.strip("*").split("/")][-3:])


def _specs(kinds: str, *paths: str, create: bool = False) -> Specs:
    return tuple(FieldSpec(_gvk(kind), path, create) for kind in kinds.split() for path in paths)


_POD: Final = "spec/template/spec"
_POD_SPECS: Final = {
    "Pod": "spec",
    "PodTemplate": "template/spec",
    "CronJob": f"spec/jobTemplate/{_POD}",
}


def _in_pods(kinds: str, *paths: str) -> Specs:
    return tuple(
        FieldSpec(_gvk(kind), f"{_POD_SPECS.get(_gvk(kind).kind, _POD)}/{path}")
        for kind in kinds.split()
        for path in paths
    )


def _in_containers(*paths: str) -> list[str]:
    return [f"{name}/{path}" for name in ("containers", "initContainers") for path in paths]


def _templates(field: str, stateful_set: str) -> Specs:
    kinds = f"/v1/ReplicationController Deployment ReplicaSet DaemonSet {stateful_set} batch//Job"
    job = (f"spec/jobTemplate/metadata/{field}", f"spec/jobTemplate/spec/template/metadata/{field}")
    return (
        _specs("*", f"metadata/{field}", create=True)
        + _specs(kinds, f"spec/template/metadata/{field}", create=True)
        + _specs("batch//CronJob", *job, create=True)
    )


_TEMPLATE_LABELS: Final = _templates("labels", "apps//StatefulSet") + _specs(
    "apps//StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels", create=True
)
_AFFINITY_TERMS: Final = [
    f"affinity/{affinity}/{term}/labelSelector/matchLabels"
    for affinity in ("podAffinity", "podAntiAffinity")
    for term in (
        "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "requiredDuringSchedulingIgnoredDuringExecution",
    )
]
_MATCH_LABELS: Final = "spec/selector/matchLabels"
_SELECTORS: Final = (
    _specs("/v1/Service /v1/ReplicationController", "spec/selector", create=True)
    + _specs("Deployment ReplicaSet DaemonSet apps//StatefulSet", _MATCH_LABELS, create=True)
    + _specs("batch//Job policy//PodDisruptionBudget", _MATCH_LABELS)
    + _specs("batch//CronJob", f"spec/jobTemplate/{_MATCH_LABELS}")
    + _in_pods(
        "apps//Deployment apps//StatefulSet",
        *_AFFINITY_TERMS,
        "topologySpreadConstraints/labelSelector/matchLabels",
    )
    + _specs(
        "networking.k8s.io//NetworkPolicy",
        *(f"spec/{peer}podSelector/matchLabels" for peer in ("", "ingress/from/", "egress/to/")),
    )
)
_IMAGES: Final = [
    f"{pod}/{path}"
    for pod in ("spec", _POD)
    for path in ("containers[]/image", "initContainers[]/image", "volumes[]/image/reference")
]
_VARIABLES: Final = (
    _in_pods(
        "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
        *_in_containers("args", "command", "env/value", "volumeMounts/mountPath"),
    )
    + _in_pods("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server")
    + _specs("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server")
    + _specs("Deployment", "spec/template/metadata/annotations")
    + _specs("Ingress", "spec/rules/host", "spec/tls/hosts", "spec/tls/secretName")
    + _specs("Service", "spec/ports/port", "spec/ports/targetPort")
    + _specs("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server")
    + _specs("PersistentVolume", "spec/nfs/server")
    + _specs("*", "metadata/labels", "metadata/annotations")
)
_SCALED: Final = "Deployment ReplicationController ReplicaSet StatefulSet"

SECTIONS: Final[dict[str, Specs]] = {
    "namePrefix": _specs("*", "metadata/name"),
    "nameSuffix": _specs("*", "metadata/name"),
    "namespace": _specs("Namespace", "metadata/name", create=True)
    + _specs("apiregistration.k8s.io//APIService", "spec/service/namespace", create=True)
    + _specs(
        "apiextensions.k8s.io//CustomResourceDefinition",
        "spec/conversion/webhook/clientConfig/service/namespace",
    ),
    "commonLabels": _SELECTORS + _TEMPLATE_LABELS,
    "labels": (),
    "templateLabels": _TEMPLATE_LABELS,
    "commonAnnotations": _templates("annotations", "StatefulSet"),
    "varReference": _VARIABLES,
    "images": _specs("*", *_IMAGES, create=True),
    "replicas": _specs(_SCALED, "spec/replicas", create=True),
}

_MOUNTERS: Final = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob"
_RUNNERS: Final = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet"
_RBAC: Final = "rbac.authorization.k8s.io//"
_BINDINGS: Final = f"{_RBAC}RoleBinding {_RBAC}ClusterRoleBinding"
_ADMISSION: Final = "admissionregistration.k8s.io//"
_NGINX: Final = r"metadata/annotations/nginx.ingress.kubernetes.io\/"
_RESOURCE_NAMES: Final = _specs("Role ClusterRole", "rules/resourceNames")
_REFERRERS: Final = {
    **dict.fromkeys(_SCALED.split(), _specs("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")),
    "/v1/ConfigMap": _in_pods(
        _MOUNTERS,
        "volumes/configMap/name",
        "volumes/projected/sources/configMap/name",
        *_in_containers("env/valueFrom/configMapKeyRef/name", "envFrom/configMapRef/name"),
    )
    + _specs("Node", "spec/configSource/configMap")
    + _specs("Ingress", f"{_NGINX}fastcgi-params-configmap")
    + _RESOURCE_NAMES,
    "/v1/Secret": _in_pods(
        _MOUNTERS,
        "volumes/secret/secretName",
        "volumes/projected/sources/secret/name",
        "imagePullSecrets/name",
        *_in_containers("env/valueFrom/secretKeyRef/name", "envFrom/secretRef/name"),
    )
    + _specs("Ingress", "spec/tls/secretName", f"{_NGINX}auth-secret", f"{_NGINX}auth-tls-secret")
    + _specs("Ingress", r"metadata/annotations/ingress.kubernetes.io\/auth-secret")
    + _specs("ServiceAccount", "imagePullSecrets/name")
    + _specs("StorageClass", "parameters/secretName", "parameters/secretRef")
    + _specs("StorageClass", "parameters/adminSecretName", "parameters/userSecretName")
    + _in_pods("serving.knative.dev/v1/Service", "containers/env/valueFrom/secretKeyRef/name")
    + _specs("PersistentVolume", "spec/azureFile/secretName")
    + _RESOURCE_NAMES,
    "/v1/Service": _specs("apps//StatefulSet", "spec/serviceName")
    + _specs("Ingress", "spec/rules/http/paths/backend/serviceName", "spec/backend/serviceName")
    + _specs("Ingress", "spec/rules/http/paths/backend/service/name")
    + _specs("Ingress", "spec/defaultBackend/service/name")
    + _specs("apiregistration.k8s.io//APIService", "spec/service/name")
    + _specs(f"{_ADMISSION}ValidatingWebhookConfiguration", "webhooks/clientConfig/service")
    + _specs(f"{_ADMISSION}MutatingWebhookConfiguration", "webhooks/clientConfig/service"),
    f"{_RBAC}Role": _specs(f"{_RBAC}RoleBinding", "roleRef/name"),
    f"{_RBAC}ClusterRole": _specs(_BINDINGS, "roleRef/name"),
    "/v1/ServiceAccount": _specs(_BINDINGS, "subjects") + _in_pods(_RUNNERS, "serviceAccountName"),
    "/v1/PersistentVolumeClaim": _in_pods(_RUNNERS, "volumes/persistentVolumeClaim/claimName"),
    "/v1/PersistentVolume": _specs("PersistentVolumeClaim", "spec/volumeName")
    + _specs("ClusterRole", "rules/resourceNames"),
    "storage.k8s.io/v1/StorageClass": (
        _specs("PersistentVolume PersistentVolumeClaim", "spec/storageClassName")
        + _specs("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName")
    ),
    "scheduling.k8s.io/v1/PriorityClass": _in_pods(_RUNNERS, "priorityClassName"),
    f"{_ADMISSION}ValidatingAdmissionPolicy": _specs(
        f"{_ADMISSION}ValidatingAdmissionPolicyBinding", "spec/policyName"
    ),
}
REFERENCES: Final[dict[Gvk, Specs]] = {_gvk(kind): specs for kind, specs in _REFERRERS.items()}
