"""Report deletions, and the data or cloud resources that are lost with them."""

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.resource import group_of
from diffs.model.values import Object, as_list, dig
from diffs.model.wording import count, some_of

_RECLAIM = ("spec", "persistentVolumeReclaimPolicy")


def _deletes(change: Change) -> str:
    return "Deletes" if change.action == "delete" else "Deletes and recreates"


def cluster_deleted(change: Change) -> Sentence | None:
    if change.deletes_object and is_a(change, "cluster.x-k8s.io", "Cluster"):
        return Sentence(_deletes(change), ", with every machine and workload")
    return None


def cloud_resource_destroyed(change: Change) -> Sentence | None:
    if change.details.get("external_resource") == "destroyed":
        return Sentence("Destroys the cloud resource behind")
    if change.producer.is_kubernetes or "forget" in change.details.get("replace_order", ()):
        return None
    if change.action == "replace":
        forced_by = change.details.get("replace_paths")
        return Sentence(
            "Destroys and recreates", f", forced by {some_of(forced_by)}" if forced_by else ""
        )
    return Sentence("Destroys") if change.action == "delete" else None


def cloud_resource_orphaned(change: Change) -> Sentence | None:
    actions = (change.action, *change.details.get("replace_order", ()))
    is_forgotten = "forget" in actions and not change.producer.is_kubernetes
    if is_forgotten or change.details.get("external_resource") == "orphaned":
        return Sentence("Stops managing", "; the cloud resource stays")
    return None


def external_name_changed(change: Change) -> Sentence | None:
    if "external_name" in change.details:
        return Sentence("Points", " at another cloud resource by changing the external name")
    return None


def namespace_deleted(change: Change) -> Sentence | None:
    if change.deletes_object and is_a(change, "", "Namespace"):
        return Sentence(
            _deletes(change), " and everything inside, also what this plan does not list"
        )
    return None


def definition_deleted(change: Change) -> Sentence | None:
    kinds = ("CustomResourceDefinition", "CompositeResourceDefinition")
    if change.deletes_object and change.kind in kinds:
        return Sentence(_deletes(change), " and every object of that kind")
    return None


def volume_deleted(change: Change) -> Sentence | None:
    if not change.deletes_object:
        return None
    policy = dig(change.before, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    if is_a(change, "apps", "StatefulSet") and policy == "Delete":
        return Sentence(_deletes(change), " and the volume claims with it; their data can be lost")
    if is_a(change, "", "PersistentVolumeClaim", "PersistentVolume") or is_a(
        change, "snapshot.storage.k8s.io", "VolumeSnapshot", "VolumeSnapshotContent"
    ):
        return Sentence(_deletes(change), "; the stored data can be lost")
    return None


def claims_scaled_away(change: Change) -> Sentence | None:
    if change.action != "update" or not is_a(change, "apps", "StatefulSet"):
        return None
    policy = dig(change.after, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
    templates = as_list(dig(change.before, "spec", "volumeClaimTemplates"))
    old, new = _ordinals(change.before), _ordinals(change.after)
    kept = len(range(max(old.start, new.start), min(old.stop, new.stop)))
    if policy != "Delete" or not (lost := (len(old) - kept) * len(templates)):
        return None
    return Sentence(
        f"Deletes {count(lost, 'volume claim')} by scaling",
        " down under whenScaled: Delete; their data can be lost. Set Retain first to keep them",
        "spec.replicas" if len(new) < len(old) else "ordinals",
    )


def _ordinals(stateful_set: Object | None) -> range:
    start, replicas = (
        dig(stateful_set, "spec", *at) for at in (("ordinals", "start"), ["replicas"])
    )
    start = start if isinstance(start, int) else 0
    return range(start, start + (replicas if isinstance(replicas, int) else 1))


def volume_unprotected(change: Change) -> Sentence | None:
    was, becomes = dig(change.before, *_RECLAIM), dig(change.after, *_RECLAIM)
    if (
        is_a(change, "", "PersistentVolume")
        and was == "Retain"
        and becomes in ("Delete", "Recycle")
    ):
        return Sentence("Stops retaining the data of", " once the claim is gone")
    return None


def recreated(change: Change) -> Sentence | None:
    if "recreated" not in change.details:
        return None
    if is_a(change, "apps", "Deployment", "StatefulSet", "DaemonSet"):
        return Sentence(_deletes(change), "; all pods stop before new ones start")
    if is_a(change, "", "Service"):
        return Sentence(_deletes(change), "; the addresses can change")
    group = group_of(change.api_version or "")
    if "." in group and not group.endswith(".k8s.io"):
        return Sentence(_deletes(change), "; whatever the controller made is deleted too")
    return None


def deleted(change: Change) -> Sentence | None:
    # The machine rules report what Cluster API deletes.
    if change.action == "delete" and not change.producer.has_machines:
        return Sentence("Deletes")
    return None
