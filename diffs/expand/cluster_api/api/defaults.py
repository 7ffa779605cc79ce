"""Applies the mutating webhooks' defaults, and compares objects after defaulting."""

from diffs.expand.cluster_api.api.conversion import kubeadm_path, moves_of, path_in, to_hub
from diffs.expand.cluster_api.api.fields import (
    annotations_of,
    count,
    each,
    keys,
    labels_of,
    put,
    text,
    version_of,
    without_empties,
)
from diffs.expand.cluster_api.api.names import (
    AUTOSCALER_MAX,
    AUTOSCALER_MIN,
    CONVERSION_DATA,
    KCP,
    V1BETA1,
)
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import Json, Object, as_map, clone, dig, same

_STRATEGY = "spec.rollout.strategy"
_TEST_PROVIDER = ("DevCluster", "DockerCluster", "DevMachine")


def with_defaults(body: Object, stored: Object | None = None) -> Object:
    """Apply the mutating webhooks' defaults. On an update, `stored` is the old object."""
    kind = text(body, "kind")
    if kind.removesuffix("Template") in _TEST_PROVIDER:
        return _with_test_provider_defaults(clone(body))
    if kind not in (KCP, "MachineDeployment", "MachinePool"):
        return body
    body = clone(body)
    _default(body, "spec.replicas", default_replicas(body, stored))
    if kind == "MachinePool":
        ten_seconds = "10s" if version_of(body) == V1BETA1 else 10
        _default(body, "spec.template.spec.deletion.nodeDeletionTimeoutSeconds", ten_seconds)
    elif _default(body, f"{_STRATEGY}.type", "RollingUpdate") == "RollingUpdate":
        _default(body, f"{_STRATEGY}.rollingUpdate.maxSurge", 1)
        if kind != KCP:
            _default(body, f"{_STRATEGY}.rollingUpdate.maxUnavailable", 0)
    return body


def with_defaults_of(stored: Json, sent: Json, value: Json) -> Json:
    """Give `value` the same defaults that admission added when it stored `sent` as `stored`."""
    if not (isinstance(stored, dict) and isinstance(value, dict)):
        return value
    sent = as_map(sent)
    merged = {key: with_defaults_of(stored.get(key), sent.get(key), value[key]) for key in value}
    return merged | {key: stored[key] for key in stored if key not in sent and key not in value}


def autoscaler_range(value: Json) -> tuple[int, int] | None:
    bounds = [text(annotations_of(value), key) for key in (AUTOSCALER_MIN, AUTOSCALER_MAX)]
    if all(bound.isdecimal() and len(bound) < 10 for bound in bounds):
        return int(bounds[0]), int(bounds[1])
    return None


def _default(body: Object, hub_path: str, value: Json) -> Json:
    path = tuple(map(str, path_in(body, keys(hub_path))))
    if dig(body, *path) is None:
        put(body, path, value)
    return dig(body, *path)


def default_replicas(body: Object, stored: Object | None) -> int:
    """Default a missing count to 1, or to the stored count within the autoscaler's bounds."""
    if body["kind"].endswith("ControlPlane") or not (bounds := autoscaler_range(body)):
        return 1
    return max(bounds[0], min(count(stored, "spec", "replicas") or 0, bounds[1]))


def _with_test_provider_defaults(body: Object) -> Object:
    kind = body["kind"]
    for spec in each(body, keys("spec.template.spec" if kind.endswith("Template") else "spec")):
        if kind.startswith("Dev") and not as_map(spec.get("backend")):
            spec["backend"] = {"docker": {}}
        docker = dig(spec, "backend", "docker") if kind.startswith("Dev") else spec
        if "Cluster" in kind and docker is not None:
            if not dig(spec, "controlPlaneEndpoint", "port"):
                put(spec, ("controlPlaneEndpoint", "port"), 6443)
            for domain in each(docker, ("failureDomains", "*")):
                domain.setdefault("controlPlane", False)
    return body


def kubeadm_meaning(config: Json) -> Object:
    """Normalise a v1beta2 kubeadm configuration: drop empty values and old releases' defaults."""
    config = as_map(clone(config))
    if config.get("format") == "cloud-config":
        del config["format"]
    for phase in ("initConfiguration", "joinConfiguration"):
        for registration in each(config, (phase, "nodeRegistration")):
            if registration.get("imagePullPolicy") == "IfNotPresent":
                del registration["imagePullPolicy"]
    return as_map(without_empties(config, ("taints",)))


def same_spec(before: Object, after: Object) -> bool:
    """Tell whether two specs are equal once the API server has converted and defaulted them."""
    if same(before.get("spec"), after.get("spec")):
        return True
    # If both are v1beta1, the server may be old enough to store the fields that v1beta2 dropped.
    if version_of(before) == version_of(after) == V1BETA1 and _retired(before) != _retired(after):
        return False
    return same(_meaning(before), _meaning(after))


def same_metadata(before: Object, after: Object) -> bool:
    bookkeeping = dict.fromkeys((CONVERSION_DATA, LAST_APPLIED))
    return labels_of(before) == labels_of(after) and (
        annotations_of(before) | bookkeeping == annotations_of(after) | bookkeeping
    )


def _retired(body: Object) -> list[Json]:
    dropped = (move for move in moves_of(body) or () if not move.new)
    found = (
        (move.old, dig(scope, *move.old)) for move in dropped for scope in each(body, move.scope)
    )
    return [(path, value) for path, value in found if value]


def _meaning(body: Object) -> Json:
    hub = clone(with_defaults(to_hub(body | {"metadata": {}, "status": None})))
    if path := kubeadm_path(hub):
        put(hub, path, kubeadm_meaning(dig(hub, *path)))
        return without_empties(hub["spec"], ("taints",))
    return hub.get("spec") or {}
