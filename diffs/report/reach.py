"""Work out which scopes and applications a plan touches, and what it built and compared."""

from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple, TypeAlias

from diffs.model.change import Action, Change
from diffs.model.plan import Plan
from diffs.model.scopes import Scope, ScopeState
from diffs.model.wording import BASELINE_NAMES, count, some_of
from diffs.report.grouping import WORST_FIRST

ActionCounts: TypeAlias = list[tuple[Action, int]]
STATE_NAMES: Final[dict[ScopeState, str]] = {
    "created": "new",
    "deleted": "removed",
    "failed": "could not be built",
}


class TouchedScope(NamedTuple):
    scope: Scope
    actions: ActionCounts
    errors: int
    applications: dict[str, ActionCounts]


def touched_scopes(plan: Plan) -> list[TouchedScope]:
    """List the scopes that failed to build, then the others by their worst action."""
    changes: dict[str | None, list[Change]] = {}
    for change in plan.changes:
        changes.setdefault(change.scope, []).append(change)
    errors = Counter(plan.scope_of(d.address) for d in plan.diagnostics if d.severity == "error")
    found = []
    for scope in plan.touched_scopes:
        own = changes.get(scope.name, [])
        found.append(TouchedScope(scope, count_actions(own), errors[scope.name], applications(own)))
    return sorted(
        found, key=lambda row: (row.scope.state != "failed", _worst(row.actions), row.scope.name)
    )


def other_scopes(plan: Plan) -> list[Scope]:
    """List the scopes with nothing to review, if the plan has several scopes."""
    touched = set(plan.touched_scopes)
    return [scope for scope in plan.scopes if scope not in touched and len(plan.scopes) > 1]


def describe_other_scopes(scopes: Iterable[Scope]) -> str:
    skipped = Counter(scope.state == "untouched" for scope in scopes)
    parts = (
        skipped[False] and f"{count(skipped[False], 'scope')} built with no changes",
        skipped[True] and f"{count(skipped[True], 'scope')} not reached by the edit",
    )
    return ", and ".join(part for part in parts if part)


def applications(changes: Iterable[Change]) -> dict[str, ActionCounts]:
    """Count the changes that each Kustomization, HelmRelease or Application applies."""
    applied: dict[str, list[Change]] = {}
    for change in changes:
        if change.applied_by and change.is_notable:
            applied.setdefault(change.applied_by, []).append(change)
    counted = ((address, count_actions(own)) for address, own in applied.items())
    return dict(sorted(counted, key=lambda entry: _worst(entry[1])))


def count_actions(changes: Iterable[Change]) -> ActionCounts:
    """Count the changes that do something, worst action first."""
    counts = Counter(change.action for change in changes if change.is_notable)
    return [(action, counts[action]) for action in WORST_FIRST if counts[action]]


def describe_count(action: Action, number: int) -> str:
    return f"{number:,} {action if action in ('unchanged', 'rejected') else f'to {action}'}"


def built(plan: Plan) -> str:
    """Name the roots that were built. Plain manifests need no build, and give an empty text."""
    scopes = (scope for scope in plan.scopes if scope.state not in ("untouched", "failed"))
    roots = dict.fromkeys(root for scope in scopes for root in scope.roots)
    names = ["the top folder" if root in ("", ".") else root for root in roots]
    return f"{count(len(names), 'root')} ({some_of(names, 2)})" if names[3:] else some_of(names)


def compared_with(plan: Plan) -> str:
    producers = {change.producer for change in (*plan.changes, *plan.drift)}
    states = some_of(sorted(f"{p.label}'s state" for p in producers if not p.is_kubernetes))
    baseline = BASELINE_NAMES.get(plan.basis.baseline, plan.basis.baseline)
    if states and any(producer.is_kubernetes for producer in producers):
        return f"{states}; manifests with {baseline}"
    return states or baseline


def _worst(actions: ActionCounts) -> int:
    return WORST_FIRST.index(actions[0][0]) if actions else 0
