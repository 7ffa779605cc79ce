"""API versions that Kubernetes has removed, and kinds that it has moved to another group."""

from diffs.merge.builtin import table
from diffs.model.baseline import Store
from diffs.model.outcome import Notice
from diffs.model.resource import Address

# The release that stopped serving each, for every kind that it had.
_REMOVED_IN = {
    "admissionregistration.k8s.io/v1beta1": "1.22",
    "apiextensions.k8s.io/v1beta1": "1.22",
    "apiregistration.k8s.io/v1beta1": "1.22",
    "apps/v1beta1": "1.16",
    "apps/v1beta2": "1.16",
    "autoscaling/v2beta1": "1.25",
    "autoscaling/v2beta2": "1.26",
    "batch/v1beta1": "1.25",
    "certificates.k8s.io/v1beta1": "1.22",
    "coordination.k8s.io/v1beta1": "1.22",
    "discovery.k8s.io/v1beta1": "1.25",
    "events.k8s.io/v1beta1": "1.25",
    "extensions/v1beta1": "1.22",
    "flowcontrol.apiserver.k8s.io/v1beta1": "1.26",
    "flowcontrol.apiserver.k8s.io/v1beta2": "1.29",
    "flowcontrol.apiserver.k8s.io/v1beta3": "1.32",
    "networking.k8s.io/v1beta1": "1.22",
    "node.k8s.io/v1beta1": "1.25",
    "policy/v1beta1": "1.25",
    "rbac.authorization.k8s.io/v1beta1": "1.22",
    "scheduling.k8s.io/v1beta1": "1.22",
    "storage.k8s.io/v1beta1": "1.27",
}
# Newer kinds that use one of those versions again, where a cluster turns it on.
_LATER_KINDS = frozenset(
    {
        "IPAddress",
        "ServiceCIDR",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "VolumeAttributesClass",
    }
)
# The kinds that two API groups have served. In either group, a name means the same stored object.
_MOVED_KINDS = (
    ("DaemonSet", "extensions", "apps"),
    ("Deployment", "extensions", "apps"),
    ("ReplicaSet", "extensions", "apps"),
    ("Ingress", "extensions", "networking.k8s.io"),
    ("NetworkPolicy", "extensions", "networking.k8s.io"),
    ("PodSecurityPolicy", "extensions", "policy"),
    ("Event", "", "events.k8s.io"),
)


def in_submitted_groups(earlier: Store, submitted: Store) -> Store:
    """File each object of a base or snapshot under the API group that the submission uses."""
    moved: dict[Address, Address] = {}
    for kind, *groups in _MOVED_KINDS:
        for old_group, new_group in (groups, reversed(groups)):
            for resource in earlier.of_kind(old_group, kind):
                old, new = resource.address, resource.address._replace(group=new_group)
                if new in submitted and old not in submitted:
                    moved[old] = new
    if not moved:
        return earlier
    # An object that is there under both groups keeps the copy in the submitted one.
    renamed = {new: earlier.by_address[old] for old, new in moved.items()}
    return Store.of(renamed | {a: r for a, r in earlier.by_address.items() if a not in moved})


def served_versions(kind: str) -> list[str]:
    """Every apiVersion that has a built-in kind of this name."""
    return [
        f"{name.partition('/')[0]}/{version}".lstrip("/")
        for name, entry in table.kinds().items()
        if name.endswith(f"/{kind}")
        for version in entry["versions"]
    ]


def retirement(api_version: str, kind: str) -> str | None:
    """Explain that Kubernetes has removed this API version of the kind, or return None."""
    if api_version not in _REMOVED_IN or kind in _LATER_KINDS:
        return None
    successors = served_versions(kind)
    if not successors and kind != "PodSecurityPolicy":
        return None
    advice = f"use {successors[-1]}" if successors else "use Pod Security admission"
    return f"{api_version} is gone from Kubernetes {_REMOVED_IN[api_version]} and later; {advice}"


def removal_notices(api_version: str, kind: str) -> tuple[Notice, ...]:
    """Warn of an unedited object in a removed API version. kubectl applies those too, and fails."""
    reason = retirement(api_version, kind)
    if reason is None:
        return ()
    message = f"This {kind} is not edited, but applying it fails on a current cluster: {reason}."
    return (Notice("warning", "removed-api", message),)


def api_versions_of(kubernetes_version: str) -> list[str]:
    """List each `group/version` and `group/version/Kind` that a cluster serves by default."""
    minor = int(kubernetes_version.split(".")[1])
    old = [name for name, gone in _REMOVED_IN.items() if minor < int(gone.split(".")[1])]
    found = list(old)
    for name, entry in table.kinds().items():
        group, _, kind = name.partition("/")
        versions = [f"{group}/{version}".lstrip("/") for version in entry["versions"]]
        versions += (version for version in old if version.startswith(f"{group}/"))
        found += [*versions, *(f"{version}/{kind}" for version in versions)]
    return found
