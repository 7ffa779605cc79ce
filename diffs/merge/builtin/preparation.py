"""Add what the API server and its default admission plugins set before validation."""

from collections.abc import Callable

from diffs.merge.builtin.services import prepare_service
from diffs.merge.write import Write, is_from_server
from diffs.model.resource import Address
from diffs.model.values import Object, dig, same

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_DATA_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_NODE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def prepare(write: Write, name: str) -> None:
    write.new["metadata"].pop("selfLink", None)
    if name in _PREPARATIONS:
        _PREPARATIONS[name](write)


def forget_history(body: Object) -> None:
    """Drop what depends on how often an object was written, which a base cannot tell."""
    annotations = dig(body, "metadata", "annotations")
    if isinstance(annotations, dict) and _TEMPLATE_GENERATION in annotations:
        del annotations[_TEMPLATE_GENERATION]
        if not annotations:
            del body["metadata"]["annotations"]


def _append(holder: Object, key: str, item: str) -> None:
    if item not in holder.setdefault(key, []):
        holder[key].append(item)


def _namespace(write: Write) -> None:
    if write.old is None:
        _append(write.new["spec"], "finalizers", "kubernetes")
    else:
        write.new["spec"] = write.old["spec"]


def _daemon_set(write: Write) -> None:
    generation = "1"
    if write.old is not None:
        generation = dig(write.old, "metadata", "annotations", _TEMPLATE_GENERATION) or ""
        if not generation.isdecimal() or len(generation) > 18:
            return
        if not same(write.old["spec"]["template"], write.new["spec"]["template"]):
            generation = str(int(generation) + 1)
    annotations = write.new["metadata"].setdefault("annotations", {})
    if write.old is not None or _TEMPLATE_GENERATION not in annotations:
        annotations[_TEMPLATE_GENERATION] = generation


def _job(write: Write) -> None:
    """The selector and the labels that hold the Job's uid cannot be known, and are left out."""
    spec, metadata = write.new["spec"], write.new["metadata"]
    if spec["manualSelector"] or (write.old is not None and is_from_server(write.old)):
        return
    template = spec["template"]["metadata"]
    inherits = metadata.get("labels") is template.get("labels")
    names = dict.fromkeys(_JOB_NAME_LABELS, Address.of(write.new).name)
    if write.old is not None:
        stored = dig(write.old, "spec", "template", "metadata", "labels") or {}
        names = {label: name for label, name in names.items() if label in stored}
    if names:
        template["labels"] = names | template.get("labels", {})
        if inherits:
            metadata["labels"] = dict(template["labels"])


def _default_class(write: Write, group: str, kind: str, marker: str, field: str) -> None:
    classes = write.admission.of_kind(group, kind)
    if defaults := [found for found in classes if found.annotations.get(marker) == "true"]:
        write.new["spec"].setdefault(field, defaults[-1].name)


def _claim(write: Write) -> None:
    spec = write.new["spec"]
    source = spec.get("dataSource", {})
    is_known = (source.get("apiGroup") or "", source.get("kind")) in _DATA_SOURCES
    if not (is_known or "dataSourceRef" in spec or dig(write.old, "spec", "dataSource")):
        spec.pop("dataSource", None)
    if "dataSource" in spec:
        spec.setdefault("dataSourceRef", dict(spec["dataSource"]))
    elif "dataSourceRef" in spec and not spec["dataSourceRef"].get("namespace"):
        spec["dataSource"] = dict(spec["dataSourceRef"])
    if write.old is None:
        _append(write.new["metadata"], "finalizers", "kubernetes.io/pvc-protection")
        if "storageClassName" not in spec:
            marker = "storageclass.kubernetes.io/is-default-class"
            _default_class(write, "storage.k8s.io", "StorageClass", marker, "storageClassName")


def _volume(write: Write) -> None:
    if write.old is None:
        _append(write.new["metadata"], "finalizers", "kubernetes.io/pv-protection")


def _ingress(write: Write) -> None:
    named = dig(write.new, "metadata", "annotations", "kubernetes.io/ingress.class")
    if write.old is None and named is None and "ingressClassName" not in write.new["spec"]:
        marker = "ingressclass.kubernetes.io/is-default-class"
        _default_class(write, "networking.k8s.io", "IngressClass", marker, "ingressClassName")


def _pod(write: Write) -> None:
    spec = write.new["spec"]
    if write.old is not None:
        for key in ("priority", "preemptionPolicy"):
            if key in write.old["spec"]:
                spec.setdefault(key, write.old["spec"][key])
    elif "priorityClassName" not in spec:
        spec.setdefault("priority", 0)
        spec.setdefault("preemptionPolicy", "PreemptLowerPriority")
    if write.old is None or dig(write.old, "spec", "tolerations"):
        tolerations = spec.setdefault("tolerations", [])
        covered = {t.get("key") for t in tolerations if t.get("effect") in (None, "NoExecute")}
        tolerations += [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in _NODE_TAINTS
            if covered.isdisjoint({key, None})
        ]


def _endpoint_slice(write: Write) -> None:
    if write.old is None or write.old["endpoints"] != write.new["endpoints"]:
        for endpoint in write.new["endpoints"] or ():
            endpoint.pop("deprecatedTopology", None)


def _service_account(write: Write) -> None:
    if secrets := write.new.get("secrets"):
        write.new["secrets"] = [{"name": s["name"]} if "name" in s else {} for s in secrets]


_PREPARATIONS: dict[str, Callable[[Write], None]] = {
    "apps.v1.DaemonSet": _daemon_set,
    "batch.v1.Job": _job,
    "core.v1.Namespace": _namespace,
    "core.v1.PersistentVolume": _volume,
    "core.v1.PersistentVolumeClaim": _claim,
    "core.v1.Pod": _pod,
    "core.v1.Service": prepare_service,
    "core.v1.ServiceAccount": _service_account,
    "discovery.v1.EndpointSlice": _endpoint_slice,
    "networking.v1.Ingress": _ingress,
}
