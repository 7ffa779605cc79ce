"""Report deletions, and the data or cloud resources that are lost with them."""

from diffs.assess.risks.rule import Sentence, is_a
from diffs.model.change import Change
from diffs.model.values import dig
from diffs.model.wording import some_of

_RECLAIM = ("spec", "persistentVolumeReclaimPolicy")


def cluster_deleted(change: Change) -> Sentence | None:
    if change.action == "delete" and is_a(change, "cluster.x-k8s.io", "Cluster"):
        return Sentence("Deletes", ", with every machine and workload")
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
    if "forget" in actions or change.details.get("external_resource") == "orphaned":
        return Sentence("Stops managing", "; the cloud resource stays")
    return None


def external_name_changed(change: Change) -> Sentence | None:
    if "external_name" in change.details:
        return Sentence("Points", " at another cloud resource by changing the external name")
    return None


def namespace_deleted(change: Change) -> Sentence | None:
    if change.action == "delete" and is_a(change, "", "Namespace"):
        return Sentence("Deletes", " and everything inside, also what this plan does not list")
    return None


def definition_deleted(change: Change) -> Sentence | None:
    kinds = ("CustomResourceDefinition", "CompositeResourceDefinition")
    if change.action == "delete" and change.kind in kinds:
        return Sentence("Deletes", " and every object of that kind")
    return None


def volume_deleted(change: Change) -> Sentence | None:
    if change.action != "delete":
        return None
    policy = dig(change.before, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    if is_a(change, "apps", "StatefulSet") and policy == "Delete":
        return Sentence("Deletes", " and the volume claims with it; their data can be lost")
    if is_a(change, "", "PersistentVolumeClaim", "PersistentVolume") or is_a(
        change, "snapshot.storage.k8s.io", "VolumeSnapshot", "VolumeSnapshotContent"
    ):
        return Sentence("Deletes", "; the stored data can be lost")
    return None


def volume_unprotected(change: Change) -> Sentence | None:
    policies = dig(change.before, *_RECLAIM), dig(change.after, *_RECLAIM)
    if is_a(change, "", "PersistentVolume") and policies == ("Retain", "Delete"):
        return Sentence("Stops retaining the data of", " once the claim is gone")
    return None


def deleted(change: Change) -> Sentence | None:
    # The machine rules report what Cluster API deletes.
    if change.action == "delete" and not change.producer.has_machines:
        return Sentence("Deletes")
    return None
