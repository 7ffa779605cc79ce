"""Tells what a change to a managed resource does to the external resource behind it."""

from collections.abc import Sequence

from diffs.expand.crossplane.api import labels
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Resource, group_of
from diffs.model.values import Object, as_map, dig

_PROVIDER_GROUPS = (".crossplane.io", ".upbound.io")


def is_managed(body: Object) -> bool:
    spec = as_map(body.get("spec"))
    of_provider = group_of(str(body.get("apiVersion"))).endswith(_PROVIDER_GROUPS)
    has_policy = not spec.keys().isdisjoint(("deletionPolicy", "managementPolicies"))
    return "forProvider" in spec or (of_provider and (has_policy or "providerConfigRef" in spec))


def looks_cluster_scoped(resources: Sequence[Resource]) -> bool:
    """Tells whether the objects of one kind follow the conventions of a cluster-scoped provider.

    A namespaced kind is in a `*.m.*` API group, or names a kind in its providerConfigRef.
    """
    group, kind = resources[0].group, resources[0].kind
    of_provider = group.endswith(_PROVIDER_GROUPS)
    if of_provider and kind in ("ClusterProviderConfig", "ClusterUsage"):
        return True
    specs = [as_map(resource.body.get("spec")) for resource in resources]
    if ".m." in group or any(dig(spec, "providerConfigRef", "kind") for spec in specs):
        return False
    if of_provider and kind == "ProviderConfig":
        return True
    # A claim's schema can copy any of these fields, so another group needs a second sign.
    has_legacy_field = any(spec.keys() & {"deletionPolicy", "providerConfigRef"} for spec in specs)
    lacks_namespace = any(resource.namespace is None for resource in resources)
    is_managed_kind = all("forProvider" in spec for spec in specs)
    return is_managed_kind and (of_provider or has_legacy_field or lacks_namespace)


def destroys_external_resource(body: Object, namespaced: bool) -> bool:
    """Tells whether deleting the managed resource also deletes the external resource.

    A namespaced managed resource has no deletionPolicy. Such kinds are in a `*.m.*` API group, such
    as `s3.aws.m.upbound.io`.
    """
    policies = dig(body, "spec", "managementPolicies")
    if not isinstance(policies, list):
        policies = ["*"]
    namespaced = namespaced or ".m." in group_of(str(body.get("apiVersion")))
    orphans = not namespaced and dig(body, "spec", "deletionPolicy") == "Orphan"
    return "Delete" in policies or ("*" in policies and not orphans)


def note_external_effects(change: Change, namespaced: bool = False) -> list[Diagnostic]:
    """Adds the effects on the external resource to `change.details`, and returns any warnings."""
    if change.before is None or not is_managed(change.before):
        return []
    if change.deletes_object:
        destroyed = destroys_external_resource(change.before, namespaced)
        change.details["external_resource"] = "destroyed" if destroyed else "orphaned"
        return []
    path = ("metadata", "annotations", labels.EXTERNAL_NAME)
    before, after = dig(change.before, *path), dig(change.after, *path)
    if before == after and not any(field.path == path for field in change.fields):
        return []
    change.details["external_name"] = {"before": before, "after": after}
    message = (
        "The external name changes. The provider will then adopt or create another external "
        "resource, and leave the current external resource behind."
    )
    origin = change.origin
    return [
        Diagnostic("warning", "external-name", message, change.address, origin.file, origin.line)
    ]
