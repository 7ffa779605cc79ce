"""Check the fields that are immutable once an object exists."""

from collections.abc import Callable, Iterable, Iterator
from math import inf

from diffs.merge.builtin.services import has_cluster_ip, has_health_check, is_balanced
from diffs.merge.problem import Problem, forbidden, invalid, quoted
from diffs.merge.quantity import parse_quantity
from diffs.merge.write import Write, is_from_server
from diffs.model.values import Json, Object, as_list, as_map, clone, dig

_IMMUTABLE = {
    "apiextensions.v1.CustomResourceDefinition": "spec.group spec.scope spec.names.kind",
    "apps.v1.ControllerRevision": "data",
    "apps.v1.DaemonSet": "spec.selector",
    "apps.v1.Deployment": "spec.selector",
    "apps.v1.ReplicaSet": "spec.selector",
    "batch.v1.Job": "spec.selector spec.completionMode spec.podFailurePolicy "
    "spec.backoffLimitPerIndex spec.managedBy spec.successPolicy",
    "core.v1.PersistentVolume": "spec.volumeMode",
    "core.v1.ResourceQuota": "spec.scopes",
    "core.v1.Secret": "type",
    "discovery.v1.EndpointSlice": "addressType",
    "networking.v1.IngressClass": "spec.controller",
    "node.v1.RuntimeClass": "handler",
    "rbac.v1.ClusterRoleBinding": "roleRef",
    "rbac.v1.RoleBinding": "roleRef",
    "resource.v1.ResourceClaim": "spec",
    "resource.v1.ResourceClaimTemplate": "spec",
    "scheduling.v1.PriorityClass": "value preemptionPolicy",
    "storage.v1.CSIDriver": "spec.attachRequired spec.volumeLifecycleModes",
    "storage.v1.StorageClass": "parameters provisioner reclaimPolicy volumeBindingMode",
    "storage.v1.VolumeAttachment": "spec",
    "storage.v1.VolumeAttributesClass": "driverName parameters",
}
_STATEFUL_SET_MUTABLE = (
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
)
_VOLUME_MUTABLE = (
    "capacity",
    "accessModes",
    "claimRef",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "mountOptions",
    "volumeAttributesClassName",
    "volumeMode",
)
_SCHEDULING = ("nodeSelector", "affinity", "tolerations", "schedulingGates")
_CLASS_ANNOTATION = ("metadata", "annotations", "volume.beta.kubernetes.io/storage-class")
_SIZE = ("spec", "resources", "requests", "storage")


def update_problems(write: Write, old: Object, name: str) -> Iterator[Problem]:
    for text in _IMMUTABLE.get(name, "").split():
        path = text.split(".")
        if not _equivalent(dig(old, *path), dig(write.new, *path)):
            yield invalid(
                "cannot change roleRef" if text == "roleRef" else "field is immutable", *path
            )
    if name in _RULES:
        yield from _RULES[name](write, old)


def _equivalent(old: Json, new: Json, are_amounts: bool = False) -> bool:
    """Equal as the server sees it, to which 1Gi and 1073741824 are the same quantity."""
    if old == new:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(
            _equivalent(old[key], new[key], are_amounts or key in ("limits", "requests"))
            for key in old
        )
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_equivalent, old, new))
    amount = parse_quantity(old) if are_amounts else None
    return amount is not None and amount == parse_quantity(new)


def _changed(old: Object, new: Object, mutable: Iterable[str]) -> list[str]:
    keys = sorted((old.keys() | new.keys()).difference(mutable))
    return [key for key in keys if not _equivalent({key: old.get(key)}, {key: new.get(key)})]


def _frozen_data(write: Write, old: Object) -> Iterator[Problem]:
    for key in ("immutable", "data", "binaryData") if old.get("immutable") else ():
        if old.get(key) != write.new.get(key):
            yield forbidden("field is immutable when `immutable` is set", key)


def _stateful_set(write: Write, old: Object) -> Iterator[Problem]:
    if changed := _changed(old["spec"], write.new["spec"], _STATEFUL_SET_MUTABLE):
        detail = (
            f"updates to statefulset spec for fields other than {', '.join(_STATEFUL_SET_MUTABLE)}"
        )
        yield forbidden(f"{detail} are forbidden; this changes {', '.join(changed)}", "spec")


def _job(write: Write, old: Object) -> Iterator[Problem]:
    before, after = old["spec"], write.new["spec"]
    elastic = (
        after["completionMode"] == "Indexed" and after.get("completions") == after["parallelism"]
    )
    if before.get("completions") != after.get("completions") and not elastic:
        yield invalid("field is immutable", "spec", "completions")
    templates = [before["template"], after["template"]]
    if before["suspend"] and not dig(old, "status", "startTime"):
        templates = [_without_placement(template) for template in templates]
    if not _equivalent(*templates):
        yield invalid("field is immutable", "spec", "template")


def _without_placement(template: Object) -> Object:
    """Drop the scheduling fields, which may change in a Job that has never run."""
    fixed: Object = clone(template)
    for key in ("labels", "annotations"):
        fixed["metadata"].pop(key, None)
    affinity = fixed["spec"].get("affinity", {})
    affinity.pop("nodeAffinity", None)
    for key in _SCHEDULING:
        fixed["spec"].pop(key, None)
    return fixed | {"affinity": affinity}


def _node(write: Write, old: Object) -> Iterator[Problem]:
    for key in ("podCIDR", "providerID"):
        if key in old["spec"] and old["spec"][key] != write.new["spec"].get(key):
            yield forbidden("may not change once set", "spec", key)


def _pod(write: Write, old: Object) -> Iterator[Problem]:
    before, after = clone(old["spec"]), clone(write.new["spec"])
    for spec in (before, after):
        for container in as_list(spec["containers"]) + spec.get("initContainers", []):
            container.pop("image", None)
    if after.get("activeDeadlineSeconds", inf) > before.get("activeDeadlineSeconds", inf):
        yield invalid("may only be lowered once set", "spec", "activeDeadlineSeconds")
    gates = before.get("schedulingGates", ())
    if any(gate not in gates for gate in after.get("schedulingGates", ())):
        yield forbidden("only deletion is allowed", "spec", "schedulingGates")
    mutable = ["activeDeadlineSeconds", "schedulingGates"]
    if "schedulingGates" in before:
        mutable += _SCHEDULING
    kept = [t | {"tolerationSeconds": 0} for t in after.get("tolerations", ())]
    if all(t | {"tolerationSeconds": 0} in kept for t in before.get("tolerations", ())):
        mutable.append("tolerations")
    if changed := _changed(before, after, mutable):
        detail = "pod updates may change only images, activeDeadlineSeconds and added tolerations"
        yield forbidden(f"{detail}; this changes {', '.join(changed)}", "spec")


def _service(write: Write, old: Object) -> Iterator[Problem]:
    before, after = old["spec"], write.new["spec"]
    if has_cluster_ip(before) and has_cluster_ip(after):
        was, now = before.get("clusterIP"), after.get("clusterIP")
        if was is None and now not in (None, "None"):
            write.cannot_tell(
                "The server will reject spec.clusterIP unless it is the address that the Service "
                "already has, which the baseline does not show."
            )
        elif was != now:
            yield invalid("may not change once set", "spec", "clusterIPs", 0)
    for key, applies in (
        ("loadBalancerClass", is_balanced),
        ("healthCheckNodePort", has_health_check),
    ):
        known = key == "loadBalancerClass" or key in before
        if known and applies(before) and applies(after) and before.get(key) != after.get(key):
            yield invalid("may not change once set", "spec", key)


def _volume(write: Write, old: Object) -> Iterator[Problem]:
    mutable = (
        _VOLUME_MUTABLE if "nodeAffinity" in old["spec"] else (*_VOLUME_MUTABLE, "nodeAffinity")
    )
    after = clone(write.new["spec"])
    if dig(old, "spec", "csi", "controllerExpandSecretRef") is None:
        after.get("csi", {}).pop("controllerExpandSecretRef", None)
    for key in _changed(old["spec"], after, mutable):
        yield forbidden("is immutable after creation", "spec", key)


def _claim(write: Write, old: Object) -> Iterator[Problem]:
    before, after = clone(old["spec"]), clone(write.new["spec"])
    was, now = dig(old, *_CLASS_ANNOTATION), dig(write.new, *_CLASS_ANNOTATION)
    # The class may move from the old annotation to the field.
    if was != now and not (now is None and was == after.get("storageClassName")):
        yield invalid("field is immutable", *_CLASS_ANNOTATION)
    # A base has no status, and a claim that was deployed is presumably bound.
    bound = dig(old, "status", "phase") in (None, "Bound")
    mutable = [key for key in ("volumeName", "storageClassName") if key not in before]
    if bound:
        mutable.append("volumeAttributesClassName")
        for spec in (before, after):
            as_map(spec["resources"].get("requests")).pop("storage", None)
    if changed := _changed(before, after, mutable):
        detail = "spec is immutable after creation except resources.requests and "
        detail += f"volumeAttributesClassName for bound claims; this changes {', '.join(changed)}"
        yield forbidden(detail, "spec")
    elif bound:
        yield from _resize(write, old)


def _resize(write: Write, old: Object) -> Iterator[Problem]:
    was, now = (parse_quantity(dig(body, *_SIZE)) or 0 for body in (old, write.new))
    capacity = parse_quantity(dig(old, "status", "capacity", "storage"))
    if now < was and now <= (was if capacity is None else capacity):
        yield forbidden("field can not be less than status.capacity", *_SIZE)
    if now <= was:
        return
    name = old["spec"].get("storageClassName")
    classes = write.admission.of_kind("storage.k8s.io", "StorageClass")
    found = [storage_class for storage_class in classes if storage_class.name == name]
    if not found and (name or (name is None and not is_from_server(old))):
        write.cannot_tell(
            "The server will reject the larger claim unless its StorageClass has "
            "allowVolumeExpansion. Add the StorageClass to the input or the snapshot to check."
        )
    elif not found or found[0].body.get("allowVolumeExpansion") is not True:
        detail = "only dynamically provisioned pvc can be resized, and the storageclass"
        yield forbidden(f"{detail} {quoted(name or '')} must support resize", *_SIZE)


def _definition(write: Write, old: Object) -> Iterator[Problem]:
    names = [version["name"] for version in write.new["spec"]["versions"] or ()]
    old_versions = [as_map(version) for version in as_list(dig(old, "spec", "versions"))]
    recorded = as_list(dig(old, "status", "storedVersions"))
    # Files have no status, but the server always lists the storage version there.
    stored = recorded or [version.get("name") for version in old_versions if version.get("storage")]
    for index, name in enumerate(stored):
        if name not in names:
            detail = (
                f"{quoted(name)}: must appear in spec.versions until its objects are migrated "
                "and it is taken out of status.storedVersions"
            )
            yield invalid(detail, "status", "storedVersions", index)
    for name in () if recorded else (version.get("name") for version in old_versions):
        if name not in (*names, *stored):
            write.cannot_tell(
                f"The server refuses to remove version {name} if it was once the storage version "
                "and is still in status.storedVersions. Plan with --live to check."
            )


_RULES: dict[str, Callable[[Write, Object], Iterable[Problem]]] = {
    "apiextensions.v1.CustomResourceDefinition": _definition,
    "apps.v1.StatefulSet": _stateful_set,
    "batch.v1.Job": _job,
    "core.v1.ConfigMap": _frozen_data,
    "core.v1.Node": _node,
    "core.v1.PersistentVolume": _volume,
    "core.v1.PersistentVolumeClaim": _claim,
    "core.v1.Pod": _pod,
    "core.v1.Secret": _frozen_data,
    "core.v1.Service": _service,
}
