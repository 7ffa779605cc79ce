"""Report an edit that deletes nothing yet, but removes what would have stopped a deletion."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from diffs.assess.risks.rule import Sentence
from diffs.model.change import Change
from diffs.model.values import Json, Object, as_list, as_map, dig

_CLOUD: Final = "deleting it then destroys the cloud resource"
_PRUNED: Final = "it is then deleted once it leaves the source"
_DEPLOYED: Final = "deleting it then deletes what it deployed"
_CLAIMS: Final = ("spec", "persistentVolumeClaimRetentionPolicy")
# Annotations and labels, each with the value or list item that keeps an object.
_MARKERS: Final = (
    ("helm.sh/resource-policy", "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("argocd.argoproj.io/sync-options", "Prune=false"),
    ("argocd.argoproj.io/sync-options", "Prune=confirm"),
    ("argocd.argoproj.io/sync-options", "Delete=false"),
    ("argocd.argoproj.io/sync-options", "Delete=confirm"),
)
# Settings of cloud resources, in Terraform's spelling, each with its safe value.
_CLOUD_SETTINGS: Final = {
    "deletion_protection": True,
    "deletion_protection_enabled": True,
    "enable_deletion_protection": True,
    "disable_api_termination": True,
    "force_destroy": False,
    "skip_final_snapshot": False,
}


class _Lost(NamedTuple):
    protection: str
    effect: str
    field: str


def protection_removed(change: Change) -> Sentence | None:
    old, new = change.before, change.after
    is_usage = change.kind.endswith("Usage") and "crossplane.io/" in (change.api_version or "")
    if is_usage and change.action == "delete" and not dig(old, "spec", "by"):
        kept = dig(old, "spec", "of", "resourceRef", "name") or "its resource"
        return Sentence("Deletes", f", which protected {kept} from deletion", "")
    if change.action != "update" or old is None or new is None:
        return None
    if change.producer.is_kubernetes and change.is_only_relabelled:
        found = list(_markers(old, new))
    elif change.producer.is_kubernetes:
        found = [*_policies(old, new), *_cascades(change, old, new), *_markers(old, new)]
        found += _settings(dig(old, "spec", "forProvider"), dig(new, "spec", "forProvider"), True)
    else:
        found = list(_settings(old, new, False))
    if not found:
        return None
    protection, effect, field = found[0]
    ending = f": {effect}. Keep the setting unless a deletion is planned"
    return Sentence(f"Removes {protection} from", ending, field)


def has_resources_finalizer(application: Object | None) -> bool:
    finalizers = as_list(dig(application, "metadata", "finalizers"))
    return any(str(f).startswith("resources-finalizer.argocd.argoproj.io") for f in finalizers)


def prunes_when_deleted(spec: Object) -> bool:
    """Tell whether deleting a Flux Kustomization deletes its objects."""
    policy = spec.get("deletionPolicy", "MirrorPrune")
    return spec.get("prune") is True if policy == "MirrorPrune" else bool(policy != "Orphan")


def _policies(old: Object, new: Object) -> Iterator[_Lost]:
    was, becomes = (dig(side, "spec", "deletionPolicy") for side in (old, new))
    if was in ("Orphan", "Retain") and becomes not in ("Orphan", "Retain"):
        spec = as_map(new.get("spec"))
        effect = _CLOUD if "forProvider" in spec else "deleting it then deletes what it manages"
        if _may_delete(spec.get("managementPolicies")) and (
            new.get("kind") != "Kustomization" or prunes_when_deleted(spec)
        ):
            yield _Lost(f"deletionPolicy: {was}", effect, "deletionPolicy")
    allowed, allows = (dig(side, "spec", "managementPolicies") for side in (old, new))
    is_orphaned = becomes == "Orphan" and "Delete" not in as_list(allows)
    if not _may_delete(allowed) and _may_delete(allows) and not is_orphaned:
        yield _Lost("the limit in managementPolicies", _CLOUD, "managementPolicies")
    elif allowed == ["Observe"] and not {"*", "Update"}.isdisjoint(
        map(str, as_list(allows) or "*")
    ):
        effect = "Crossplane then changes the cloud resource to match"
        yield _Lost("the observe-only policy", effect, "managementPolicies")


def _cascades(change: Change, old: Object, new: Object) -> Iterator[_Lost]:
    def sides(*path: str) -> tuple[Json, Json]:
        return dig(old, *path), dig(new, *path)

    for key, event in (("whenDeleted", "deleting it"), ("whenScaled", "scaling it down")):
        was, becomes = sides(*_CLAIMS, key)
        if was != "Delete" and becomes == "Delete" and dig(new, "spec", "volumeClaimTemplates"):
            yield _Lost(f"{key}: Retain", f"{event} then deletes volume claims", key)
    if change.kind == "ApplicationSet":
        was, becomes = sides("spec", "syncPolicy", "preserveResourcesOnDeletion")
        if was is True and becomes is not True:
            effect = "removing an Application then deletes what it deployed"
            yield _Lost("preserveResourcesOnDeletion", effect, "preserveResourcesOnDeletion")
    if has_resources_finalizer(new) and not has_resources_finalizer(old):
        yield _Lost("the protection against a cascading deletion", _DEPLOYED, "finalizers")


def _may_delete(policies: Json) -> bool:
    return not isinstance(policies, list) or "*" in policies or "Delete" in policies


def _markers(old: Object, new: Object) -> Iterator[_Lost]:
    def values(body: Object, key: str) -> set[str]:
        written = (dig(body, "metadata", at, key) for at in ("annotations", "labels"))
        return {item.strip().lower() for text in written if text for item in str(text).split(",")}

    marked = as_map(dig(old, "metadata", "annotations")) | as_map(dig(old, "metadata", "labels"))
    for key, value in (marker for marker in _MARKERS if marker[0] in marked):
        stronger = value.lower().replace("=confirm", "=false")
        if value.lower() in values(old, key) and values(new, key).isdisjoint(
            (value.lower(), stronger)
        ):
            effect = "it is then deleted with its Application" if "Delete" in value else _PRUNED
            yield _Lost(value if "=" in value else f"{key}: {value}", effect, key)


def _settings(old: Json, new: Json, is_camel_case: bool) -> Iterator[_Lost]:
    for name, safe in _CLOUD_SETTINGS.items() if old else ():
        first, *others = name.split("_")
        key = first + "".join(map(str.capitalize, others)) if is_camel_case else name
        was, becomes = dig(old, key), dig(new, key)
        if bool(was) is safe and becomes is (not safe):
            effect = "a deletion then goes through, and its data is lost"
            yield _Lost(f"{key}: {str(safe).lower()}", effect, key)
