"""Build the tree that leads through a plan's changes: scope, owner, kind, object."""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypedDict

from diffs.model.change import Action, Change
from diffs.report.appliers import NO_APPLIER
from diffs.report.grouping import WORST_FIRST, Grouping
from diffs.report.overview.listing import Lister, Listing, full_name, grouped

# A list this short, within one scope, needs no tree.
SHORT_LIST: Final = 10
_FIRST_NODES: Final = 15
# As the filter `scope`: the changes that have none, such as Terraform's. No folder has this name.
NO_SCOPE: Final = "//"


class Node(TypedDict):
    kind: str
    name: str
    count: int
    action: Action  # The worst below the node.
    filters: dict[str, str]  # These list exactly the changes below the node.
    first: str  # The address of the first of those changes.
    children: Listing[Any]  # Nodes, or the objects' refs.
    is_open: bool


class _Branch(NamedTuple):
    kind: str
    name: str
    filter: tuple[str, str]


def navigation(grouping: Grouping, lister: Lister) -> Listing[Node]:
    changes = [change for edit in grouping.edits for change in edit.changes]
    if len(changes) <= SHORT_LIST and len({change.scope for change in changes}) < 2:
        return lister.listing("nodes", [], 0)

    def scope(change: Change) -> _Branch:
        return _Branch("", change.scope or "No scope", ("scope", change.scope or NO_SCOPE))

    def owner(change: Change) -> _Branch:
        if change.applied_by:
            ref = lister.ref(change.applied_by)
            return _Branch(ref["kind"], full_name(ref), ("applied_by", change.applied_by))
        if name := change.origin.owner:
            return _Branch(change.producer.owner_noun or "", name, ("owner", name))
        return _Branch("", "Applied directly", ("applied_by", NO_APPLIER))

    def kind(change: Change) -> _Branch:
        return _Branch("", change.kind, ("kind", change.kind))

    return _below(changes, (scope, owner, kind), {}, _FIRST_NODES, lister)


def _below(
    changes: list[Change],
    levels: Sequence[Callable[[Change], _Branch]],
    filters: dict[str, str],
    first: int,
    lister: Lister,
) -> Listing[Any]:
    """List a node's children. Only `first` come with the node; the others are later pages."""
    if not levels:
        changes.sort(key=lambda change: (WORST_FIRST.index(change.action), change.address))
        return lister.listing("objects", [lister.ref(c.address) for c in changes], first)
    branches = grouped(changes, levels[0])
    if {branch.filter for branch in branches} <= {("scope", NO_SCOPE), ("applied_by", NO_APPLIER)}:
        return _below(changes, levels[1:], filters, first, lister)
    is_open = len(branches) == 1 and first > 0
    nodes = []
    for branch, below in sorted(branches.items()):
        narrowed = filters | dict([branch.filter])
        nodes.append(
            Node(
                kind=branch.kind,
                name=branch.name,
                count=len(below),
                action=min((change.action for change in below), key=WORST_FIRST.index),
                filters=narrowed,
                first=below[0].address,
                children=_below(below, levels[1:], narrowed, first if is_open else 0, lister),
                is_open=is_open,
            )
        )
    return lister.listing("nodes", nodes, first)
