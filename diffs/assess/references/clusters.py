"""Trace an edit to the Cluster API Clusters that it reaches through a reference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.references.graph import Graph
from diffs.assess.references.worlds import Worlds, title, titles
from diffs.model.consequence import Consequence
from diffs.model.fleet import Owner
from diffs.model.paths import describe
from diffs.model.resource import Address
from diffs.model.values import dig
from diffs.model.wording import some_of

_GROUP: Final = "cluster.x-k8s.io"
_CLUSTER: Final = (_GROUP, "Cluster")
_RULE: Final = "cluster-infrastructure-changed"
_ADVICE: Final = (
    "The provider decides whether that is refused, made in place or rebuilt: check its "
    "documentation."
)


def clusters_of(worlds: Worlds, graph: Graph, groups: Iterable[Address]) -> list[Address]:
    """List the Clusters that these control planes and worker groups belong to."""
    found = []
    for group in (group for group in groups if group.group.endswith(_GROUP)):
        if name := dig(worlds.after.get(group), "spec", "clusterName"):
            found.append(Address(*_CLUSTER, group.namespace, str(name)))
        elif group.kind.endswith("ControlPlane"):
            found += (r.source for r in graph.referrers(group) if r.source[:2] == _CLUSTER)
    return list(dict.fromkeys(found))


def changed_infrastructure(worlds: Worlds, graph: Graph) -> Iterator[Consequence]:
    for address, old, new in worlds.edited():
        if not (old and new and address.group.endswith(_GROUP)):
            continue
        change = worlds.edits[address]
        if address[:2] == _CLUSTER:
            was, becomes = (dig(b, "spec", "infrastructureRef", "name") for b in (old, new))
            if was and becomes and was != becomes:
                message = f"Moves {title(address)} from the infrastructure {was} to {becomes}."
                line = edited_line(change, "infrastructureRef")
                yield Consequence("high", _RULE, f"{message} {_ADVICE}", (change.address,), line)
        elif address.kind.endswith("Cluster") and change.has_spec_changes:
            users = [r.source for r in graph.referrers(address) if r.source[:2] == _CLUSTER]
            paths = [describe(field.path) for field in change.fields if field.path[0] == "spec"]
            if users and paths:
                message = (
                    f"Changes {some_of(paths, 2)} of {title(address)}, the infrastructure of "
                    f"{titles(users)}. {_ADVICE}"
                )
                addresses = worlds.addresses(address, *users)
                yield Consequence("medium", _RULE, message, addresses, edited_line(change, "spec"))


def with_reached(owners: Iterable[Owner], found: Sequence[Consequence]) -> list[Owner]:
    """Correct the verdict on each Cluster that a consequence reaches."""
    notes = {
        address: "an object that it needs is missing" if c.target else "its infrastructure changes"
        for c in found
        if c.target or c.rule == _RULE
        for address in c.addresses
    }
    return [
        replace(owner, verdict="changed", note=notes[owner.address])
        if owner.kind == "Cluster"
        and owner.address in notes
        and owner.verdict in ("unaffected", "paused")
        else owner
        for owner in owners
    ]
