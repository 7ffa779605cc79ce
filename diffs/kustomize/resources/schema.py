"""Says which lists a patch merges, and which kinds are cluster-scoped.

Kustomize takes both from the schema of Kubernetes 1.21, or from the user's `openapi` file.
"""

from typing import Final

from diffs.model.values import Json, Object, as_list, as_map, dig

_STRATEGY: Final = "x-kubernetes-patch-strategy"
_KEYS: Final = "x-kubernetes-list-map-keys"
_KINDS: Final = "x-kubernetes-group-version-kind"
_LONGEST_REFERENCE_CHAIN: Final = 20


def _map(**fields: Object) -> Object:
    return {"properties": fields}


def _merged(*keys: str, items: Object | None = None) -> Object:
    return {"type": "array", _STRATEGY: "merge", _KEYS: list(keys), "items": items}


def _object(**fields: Object) -> Object:
    return _map(metadata=_map(finalizers=_merged(), ownerReferences=_merged("uid")), **fields)


def _containers(**more: Object) -> Object:
    mounts = {"volumeMounts": _merged("mountPath"), "volumeDevices": _merged("devicePath")}
    return _merged("name", items=_map(env=_merged("name"), **mounts, **more))


def _types(table: dict[str, str]) -> set[tuple[str, str]]:
    """Expand `{"group v1 v2": "Kind Other"}` to (apiVersion, kind) pairs."""
    pairs = set()
    for versions, kinds in table.items():
        group, *names = versions.split(" ")
        pairs |= {(f"{group}/{v}".lstrip("/"), kind) for v in names for kind in kinds.split()}
    return pairs


_POD_SPEC: Final = _map(
    containers=_containers(ports=_merged("containerPort", "protocol")),
    initContainers=_containers(ports=_merged("containerPort", "protocol")),
    ephemeralContainers=_containers(),
    hostAliases=_merged("ip"),
    imagePullSecrets=_merged("name"),
    topologySpreadConstraints=_merged("topologyKey", "whenUnsatisfiable"),
    volumes=_merged("name", items=_map(ephemeral=_map(volumeClaimTemplate=_object()))),
)
_STATUS: Final = _map(conditions=_merged("type"))
_WORKLOAD: Final = _object(spec=_map(template=_object(spec=_POD_SPEC)), status=_STATUS)
_WEBHOOKS: Final = {
    "admissionregistration.k8s.io v1 v1beta1": (
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration"
    )
}
_CLUSTER_SCOPED: Final = _types(
    {
        **_WEBHOOKS,
        " v1": "ComponentStatus Namespace Node PersistentVolume",
        "apiextensions.k8s.io v1 v1beta1": "CustomResourceDefinition",
        "apiregistration.k8s.io v1 v1beta1": "APIService",
        "certificates.k8s.io v1 v1beta1": "CertificateSigningRequest",
        "flowcontrol.apiserver.k8s.io v1beta1": "FlowSchema PriorityLevelConfiguration",
        "networking.k8s.io v1 v1beta1": "IngressClass",
        "node.k8s.io v1 v1beta1": "RuntimeClass",
        "policy v1beta1": "PodSecurityPolicy",
        "rbac.authorization.k8s.io v1 v1beta1": "ClusterRole ClusterRoleBinding",
        "scheduling.k8s.io v1 v1beta1": "PriorityClass",
        "storage.k8s.io v1 v1beta1": "CSIDriver CSINode StorageClass VolumeAttachment",
    }
)
_NAMESPACED: Final = _types(
    {
        " v1": "Binding ConfigMap Endpoints Event LimitRange ResourceQuota Secret",
        "apps v1": "ControllerRevision",
        "autoscaling v1 v2beta1 v2beta2": "HorizontalPodAutoscaler",
        "coordination.k8s.io v1 v1beta1": "Lease",
        "discovery.k8s.io v1 v1beta1": "EndpointSlice",
        "events.k8s.io v1 v1beta1": "Event",
        "extensions v1beta1": "Ingress",
        "networking.k8s.io v1": "NetworkPolicy",
        "networking.k8s.io v1 v1beta1": "Ingress",
        "rbac.authorization.k8s.io v1 v1beta1": "Role RoleBinding",
        "storage.k8s.io v1beta1": "CSIStorageCapacity",
    }
)
_WITH_LISTS: Final = (
    ({"apps v1": "Deployment DaemonSet ReplicaSet StatefulSet", "batch v1": "Job"}, _WORKLOAD),
    ({" v1": "ReplicationController"}, _WORKLOAD),
    ({"batch v1 v1beta1": "CronJob"}, _object(spec=_map(jobTemplate=_WORKLOAD))),
    ({" v1": "Pod"}, _object(spec=_POD_SPEC, status=_STATUS)),
    ({" v1": "PodTemplate"}, _object(template=_object(spec=_POD_SPEC))),
    ({" v1": "Service"}, _object(spec=_map(ports=_merged("port", "protocol")), status=_STATUS)),
    ({" v1": "ServiceAccount"}, _object(secrets=_merged("name"))),
    ({" v1": "Node"}, _object(spec=_map(podCIDRs=_merged()), status=_STATUS)),
    ({" v1": "Namespace PersistentVolumeClaim"}, _object(status=_STATUS)),
    ({"policy v1 v1beta1": "PodDisruptionBudget"}, _object(status=_STATUS)),
    ({"storage.k8s.io v1 v1beta1": "CSINode"}, _object(spec=_map(drivers=_merged("name")))),
    (_WEBHOOKS, _object(webhooks=_merged("name"))),
)
_BUILT_IN: Final = {
    **dict.fromkeys(_CLUSTER_SCOPED | _NAMESPACED, _object()),
    **{pair: shape for table, shape in _WITH_LISTS for pair in _types(table)},
}


class Schema:
    """The OpenAPI v2 schemas of one whole build. A shape is the schema of one value."""

    def __init__(self) -> None:
        self.chosen = False
        self._consulted = False
        self._kinds = _BUILT_IN
        self._cluster_scoped = _CLUSTER_SCOPED
        self._definitions: Object = {}

    def use(self, document: Object) -> None:
        """Load a user's schema. It replaces the built-in schema, unless a patch has used that."""
        self._kinds = dict(_BUILT_IN) if self._consulted else {}
        self._definitions = as_map(document.get("definitions"))
        for shape in self._definitions.values():
            self._kinds.update({_type(kind): shape for kind in as_list(dig(shape, _KINDS))})
        served, namespaced = set(), set(_BUILT_IN)
        for path, operations in as_map(document.get("paths")).items():
            if kind := dig(operations, "get", _KINDS):
                served.add(_type(kind))
                if "namespaces/{namespace}" in path:
                    namespaced.add(_type(kind))
        self._cluster_scoped = _CLUSTER_SCOPED | (served - namespaced)

    def is_cluster_scoped(self, api_version: str, kind: str) -> bool:
        return (api_version, kind) in self._cluster_scoped

    def of_kind(self, api_version: str, kind: str) -> Object | None:
        self._consulted = True
        return self._kinds.get((api_version, kind))

    def field(self, shape: Object | None, name: str) -> Object | None:
        if shape is None:
            return None
        return self._resolve(dig(shape, "properties", name) or shape.get("additionalProperties"))

    def items(self, shape: Object) -> Object | None:
        return self._resolve(shape.get("items")) if shape.get("type") == "array" else None

    def _resolve(self, shape: Json) -> Object | None:
        for _ in range(_LONGEST_REFERENCE_CHAIN):
            if not isinstance(shape, dict):
                break
            if "$ref" not in shape:
                return shape
            shape = self._definitions.get(str(shape["$ref"]).removeprefix("#/definitions/"))
        return None


def merge_keys(shape: Object | None) -> list[str] | None:
    """Return a list's merge keys: None for an atomic list, and empty if it merges by value."""
    if shape is None or "merge" not in str(shape.get(_STRATEGY)).split(","):
        return None
    keys = as_list(shape.get(_KEYS)) or [shape.get("x-kubernetes-patch-merge-key")]
    return [key for key in keys if isinstance(key, str)]


def _type(kind: Json) -> tuple[str, str]:
    return f"{dig(kind, 'group') or ''}/{dig(kind, 'version')}".lstrip("/"), str(dig(kind, "kind"))
