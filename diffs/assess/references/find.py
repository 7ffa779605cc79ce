"""Run every check that needs the whole world, in each scope that the edit touches."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from diffs.assess.references.aggregation import aggregated_roles
from diffs.assess.references.broken import broken_references
from diffs.assess.references.budgets import blocked_evictions
from diffs.assess.references.cascades import deleted_packages, with_contents_deleted
from diffs.assess.references.clusters import changed_infrastructure, with_reached
from diffs.assess.references.grants import lost_bindings, lost_grants
from diffs.assess.references.graph import Graph
from diffs.assess.references.replicas import dropped_replicas, empty_volumes
from diffs.assess.references.selection import Selection
from diffs.assess.references.services import cut_off_services
from diffs.assess.references.stale import stale_readers
from diffs.assess.references.worlds import Stored, Worlds, address_of
from diffs.assess.risks.rule import moved_with_their_root
from diffs.model.change import Change
from diffs.model.consequence import Consequence
from diffs.model.plan import Plan


def with_consequences(plan: Plan, stored: Mapping[str | None, Stored]) -> Plan:
    """Add what the edit breaks to a plan that is not redacted yet. `stored` is by scope."""
    by_scope: dict[str | None, list[Change]] = {}
    moved = moved_with_their_root(plan)
    for change in plan.changes:
        # Cluster API keeps the references between the objects of a topology in order.
        if change.origin.by in ("input", "crossplane") and change.address not in moved:
            by_scope.setdefault(change.scope, []).append(change)
    unknown = frozenset(found.address for found in plan.diagnostics if found.is_unknown)
    created = {address_of(c): c.scope for c in plan.changes if c.scope and c.action == "create"}
    rolling = {plan.scope_of(rollout.address) for rollout in plan.rollouts}
    found: list[Consequence] = []
    notes = list(plan.diagnostics)
    swallowed: dict[str, Change] = {}
    for scope, listed in by_scope.items():
        changes = with_contents_deleted(listed)
        edits = [change for change in changes if change.action != "unchanged"]
        swallowed |= {c.address: c for c in edits if "deleted_with" in c.details}
        worlds = Worlds(scope, stored[scope], edits, unknown, created)
        graph = Graph(worlds)
        found += _consequences(worlds, graph, scope in rolling)
        notes += stale_readers(worlds, graph)
    return replace(
        plan,
        changes=tuple(swallowed.get(c.address, c) for c in plan.changes)
        if swallowed
        else plan.changes,
        owners=tuple(with_reached(plan.owners, found)),
        diagnostics=tuple(notes),
        consequences=tuple(dict.fromkeys(found)),
    )


def _consequences(worlds: Worlds, graph: Graph, rolls: bool) -> Iterator[Consequence]:
    selection = Selection(worlds)
    yield from deleted_packages(worlds)
    yield from empty_volumes(worlds)
    yield from broken_references(worlds, graph)
    yield from lost_bindings(worlds, selection)
    yield from lost_grants(worlds)
    yield from cut_off_services(worlds, selection)
    yield from dropped_replicas(worlds, selection)
    yield from blocked_evictions(worlds, selection, rolls)
    yield from changed_infrastructure(worlds, graph)
    yield from aggregated_roles(worlds)
