"""Apply the API server's defaults. Each function fills in one struct, innermost first."""

import base64
import re
from collections.abc import Callable
from functools import cache

from diffs.merge.builtin.constants import CONSTANT_DEFAULTS
from diffs.merge.builtin.table import struct
from diffs.model.values import Json, Object, clone, dig

_REPOSITORY = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*", re.ASCII)
_MAX_INT32 = 2**31 - 1


def fill_defaults(value: Object, name: str, sound: bool) -> None:
    """`sound` says that everything in `value` has its declared type."""
    for key, default, is_pointer in _constants(name):
        current = value.get(key)
        if current is None or not (current or is_pointer):
            value[key] = clone(default) if isinstance(default, dict | list) else default
    if sound and name in _DERIVED:
        _DERIVED[name](value)


@cache
def _constants(name: str) -> list[tuple[str, Json, bool]]:
    rules = struct(name)
    defaults = rules.defaults | CONSTANT_DEFAULTS.get(name, {})
    return [
        (key, default, key in rules.pointers)
        for key, default in defaults.items()
        if default or key in rules.pointers
    ]


def _fill(value: Object, key: str, defaults: Object) -> None:
    value[key] = defaults | value.get(key, {})


def _pull_policy(image: str) -> str:
    name, _, digest = image.partition("@")
    if name.endswith(":latest"):
        name, digest = name.removesuffix(":latest"), ""
    return "Always" if not digest and _REPOSITORY.fullmatch(name) else "IfNotPresent"


def _container(container: Object) -> None:
    if "imagePullPolicy" not in container:
        container["imagePullPolicy"] = _pull_policy(container.get("image", ""))


def _volume(volume: Object) -> None:
    if len(volume) == 1:
        volume["emptyDir"] = {}
    elif "image" in volume:
        source = volume["image"]
        source.setdefault("pullPolicy", _pull_policy(source.get("reference", "")))


def _pod_spec(spec: Object) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _pod(pod: Object) -> None:
    spec = pod["spec"]
    spec.setdefault("enableServiceLinks", True)
    for container in (spec["containers"] or []) + spec.get("initContainers", []):
        if limits := container["resources"].get("limits"):
            _fill(container["resources"], "requests", limits)
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port["containerPort"])


def _rolling_update(defaults: Object) -> Callable[[Object], None]:
    def fill(strategy: Object) -> None:
        if strategy["type"] == "RollingUpdate":
            _fill(strategy, "rollingUpdate", defaults)

    return fill


def _stateful_set_spec(spec: Object) -> None:
    strategy = spec["updateStrategy"]
    if "type" not in strategy:
        strategy["type"] = "RollingUpdate"
        strategy.setdefault("rollingUpdate", {})
    if strategy["type"] == "RollingUpdate" and "rollingUpdate" in strategy:
        strategy["rollingUpdate"].setdefault("partition", 0)
    for claim in spec.get("volumeClaimTemplates", ()):
        claim.update(apiVersion="v1", kind="PersistentVolumeClaim")


def _inherit_labels(body: Object) -> Json:
    """Share the pod template's labels with an object that has none. As in Go, it is one map."""
    labels = dig(body, "spec", "template", "metadata", "labels")
    if labels:
        body["metadata"].setdefault("labels", labels)
    return labels


def _replication_controller(controller: Object) -> None:
    if labels := _inherit_labels(controller):
        controller["spec"].setdefault("selector", dict(labels))


def _job(job: Object) -> None:
    spec = job["spec"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    defaults = {
        "parallelism": 1,
        "backoffLimit": _MAX_INT32 if "backoffLimitPerIndex" in spec else 6,
        "completionMode": "NonIndexed",
        "suspend": False,
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
    }
    _fill(job, "spec", defaults)
    _inherit_labels(job)


def is_external(service_spec: Object) -> bool:
    """Tell whether a Service takes traffic from outside the cluster."""
    kind = service_spec["type"]
    return kind in ("NodePort", "LoadBalancer") or (
        kind == "ClusterIP" and "externalIPs" in service_spec
    )


def _service_spec(spec: Object) -> None:
    if spec["sessionAffinity"] == "None":
        spec.pop("sessionAffinityConfig", None)
    elif dig(spec, "sessionAffinityConfig", "clientIP", "timeoutSeconds") is None:
        spec["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": 10800}}
    for port in spec.get("ports", ()):
        port["targetPort"] = port["targetPort"] or port["port"]
    if is_external(spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)


def _secret(secret: Object) -> None:
    for key, text in secret.pop("stringData", {}).items():
        secret.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()


def _namespace(namespace: Object) -> None:
    metadata = namespace["metadata"]
    if "name" in metadata:
        metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]


def _limit_range_item(item: Object) -> None:
    if item["type"] != "Container":
        return
    for key, source in (
        ("default", "max"),
        ("defaultRequest", "default"),
        ("defaultRequest", "min"),
    ):
        if source in item:
            _fill(item, key, item[source])


def _scaling_behavior(behavior: Object) -> None:
    def policy(unit: str, value: int) -> Object:
        return {"type": unit, "value": value, "periodSeconds": 15}

    up = {"stabilizationWindowSeconds": 0, "policies": [policy("Pods", 4), policy("Percent", 100)]}
    _fill(behavior, "scaleUp", up | {"selectPolicy": "Max"})
    _fill(behavior, "scaleDown", {"selectPolicy": "Max", "policies": [policy("Percent", 100)]})


def _network_policy_spec(spec: Object) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


def _subject(subject: Object) -> None:
    if subject["kind"] in ("User", "Group"):
        subject.setdefault("apiGroup", "rbac.authorization.k8s.io")


def _definition_names(names: Object) -> None:
    if names["kind"]:
        names.setdefault("singular", names["kind"].lower())
        names.setdefault("listKind", names["kind"] + "List")


def _device_request(request: Object) -> None:
    if request["allocationMode"] == "ExactCount":
        request.setdefault("count", 1)


_DERIVED: dict[str, Callable[[Object], None]] = {
    "apiextensions.v1.CustomResourceDefinitionNames": _definition_names,
    "apps.v1.DaemonSetUpdateStrategy": _rolling_update({"maxUnavailable": 1, "maxSurge": 0}),
    "apps.v1.DeploymentStrategy": _rolling_update({"maxUnavailable": "25%", "maxSurge": "25%"}),
    "apps.v1.StatefulSetSpec": _stateful_set_spec,
    "autoscaling.v2.HorizontalPodAutoscalerBehavior": _scaling_behavior,
    "batch.v1.Job": _job,
    "core.v1.Container": _container,
    "core.v1.EphemeralContainer": _container,
    "core.v1.LimitRangeItem": _limit_range_item,
    "core.v1.Namespace": _namespace,
    "core.v1.Pod": _pod,
    "core.v1.PodSpec": _pod_spec,
    "core.v1.ReplicationController": _replication_controller,
    "core.v1.Secret": _secret,
    "core.v1.ServiceSpec": _service_spec,
    "core.v1.Volume": _volume,
    "networking.v1.NetworkPolicySpec": _network_policy_spec,
    "rbac.v1.Subject": _subject,
    "resource.v1.DeviceSubRequest": _device_request,
    "resource.v1.ExactDeviceRequest": _device_request,
}
