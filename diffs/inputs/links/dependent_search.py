"""Find words by which files that did not change may depend on an object that did.

A Cluster in one Flux Kustomization is rolled by a ClusterClass in another. Searching the text of
unbuilt files is far cheaper than building them all.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from diffs.assess.references.mentions import words_of_other_ends
from diffs.inputs.registry import FOLLOWERS
from diffs.model.paths import leaves
from diffs.model.resource import Resource
from diffs.model.values import dig, same

# Other objects use these by name. Any object that is deleted may be in use too.
_USED_BY_NAME: Final = frozenset(
    {"ConfigMap", "Secret", "Service", "ServiceAccount", "PodDisruptionBudget"}
    | {"ExternalSecret", "SealedSecret"}
)
# A reference to one of these has its kind as well as its name.
_SOURCES: Final = frozenset(
    {"Bucket", "GitRepository", "HelmChart", "HelmRepository", "OCIRepository"}
)
# Objects of these API domains shape each other in ways that names do not show.
_ENTANGLED: Final = frozenset({"x-k8s.io", "crossplane.io"})
_DEFINITIONS: Final = ("ResourceDefinition", "kind: Composition")


def words_of_dependents(new: Sequence[Resource], old: Sequence[Resource]) -> set[tuple[str, ...]]:
    """Give groups of words. A file that has every word of a group may be a dependent."""
    before, after = ({r.address: r for r in side} for side in (old, new))
    found: set[tuple[str, ...]] = set()
    for address, resource in (before | after).items():
        earlier, later = before.get(address), after.get(address)
        if earlier and later and same(earlier.body, later.body):
            continue
        if address.kind in _SOURCES:
            found.add((address.name, address.kind))
        elif later is None or address.kind in _USED_BY_NAME:
            # An ExternalSecret is used by the name of the Secret that it makes.
            made = dig(resource.body, "spec", "target", "name")
            is_maker = made and address.kind == "ExternalSecret"
            found.add((str(made) if is_maker else resource.unhashed_name or address.name,))
        found.update(_by_domain(resource))
        bodies = (side.body if side else {} for side in (earlier, later))
        found.update(words_of_other_ends(address, *bodies))
    return found


def involves_cluster_class(searches: set[tuple[str, ...]], objects: Sequence[Resource]) -> bool:
    """Say whether the edit may change a ClusterClass or a Cluster that is made from one."""
    return ("x-k8s.io",) in searches and any(
        one.kind == "ClusterClass" or (one.kind == "Cluster" and dig(one.body, "spec", "topology"))
        for one in objects
    )


def _by_domain(resource: Resource) -> Iterator[tuple[str, ...]]:
    followed = {_domain(group) for info in FOLLOWERS for group, _ in info.kinds} - _ENTANGLED
    own = _domain(resource.group)
    if own in _ENTANGLED or resource.kind.endswith(_DEFINITIONS[0]):
        named = (
            v for path, v in leaves(resource.body) if path[-1:] in (("apiVersion",), ("group",))
        )
        domains = {_domain(str(value).partition("/")[0]) for value in named}
        yield from ((domain,) for domain in domains if "." in domain and domain != "k8s.io")
    elif "." in own and own != "k8s.io" and own not in followed:
        yield from ((resource.group, definition) for definition in _DEFINITIONS)


def _domain(group: str) -> str:
    return ".".join(group.split(".")[-2:])
