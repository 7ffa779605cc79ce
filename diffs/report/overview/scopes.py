"""List the scopes and the applications that a plan touches."""

from typing import TypedDict

from diffs.model.plan import Plan
from diffs.model.scopes import ScopeState
from diffs.model.wording import some_of
from diffs.report import reach
from diffs.report.overview.listing import Lister, Listing, Ref, clip
from diffs.report.reach import ActionCounts


class Application(TypedDict):
    """A Flux Kustomization, a HelmRelease or an Argo CD Application that applies some change."""

    ref: Ref
    actions: ActionCounts


class ScopeRow(TypedDict):
    name: str
    state: ScopeState
    roots: str
    actions: ActionCounts
    errors: int
    applications: Listing[Application]


def scopes(plan: Plan, lister: Lister) -> Listing[ScopeRow]:
    rows = [
        ScopeRow(
            name=scope.name,
            state=scope.state,
            roots=clip(some_of([root for root in scope.roots if root != scope.name], 2), 200),
            actions=actions,
            errors=errors,
            applications=_applications(applied, lister, 4),
        )
        for scope, actions, errors, applied in reach.touched_scopes(plan)
    ]
    return lister.listing("scopes", rows, 6)


def applications(plan: Plan, lister: Lister) -> Listing[Application]:
    """List the applications of a plan of one scope. Otherwise each scope lists its own."""
    unscoped = (change for change in plan.changes if change.scope is None)
    return _applications(reach.applications(unscoped), lister, 12)


def _applications(
    applied: dict[str, ActionCounts], lister: Lister, first: int
) -> Listing[Application]:
    found = [Application(ref=lister.ref(a), actions=actions) for a, actions in applied.items()]
    return lister.listing("applications", found, first)
