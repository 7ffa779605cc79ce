"""Put together the overview of a plan, and read a stored overview back."""

from collections import Counter
from typing import Any, Final, TypedDict, cast

from diffs.model.change import Action
from diffs.model.plan import Basis, Plan
from diffs.model.review import Level
from diffs.model.values import Object
from diffs.report import reach
from diffs.report.grouping import WORST_FIRST, Grouping, group_changes
from diffs.report.overview import edits, findings, fleet, scopes
from diffs.report.overview.edits import Image, RepeatedEdit
from diffs.report.overview.findings import Finding
from diffs.report.overview.fleet import Fleet, Stage, Tree
from diffs.report.overview.listing import Lister, Listing, clip
from diffs.report.overview.navigation import Node, navigation
from diffs.report.overview.references import BrokenReference, broken_references
from diffs.report.overview.scopes import Application, ScopeRow

_MAX_CHOICES: Final = 100


class Overview(TypedDict):
    headline: str
    built: str
    compared_with: str
    has_changes: bool
    has_spec_changes: bool
    has_errors: bool
    has_unknowns: bool
    summary: list[tuple[Action, int]]
    scopes: Listing[ScopeRow]
    # The scopes with nothing to review: a sentence that counts them, and their names.
    other_scopes_are: str
    other_scopes: Listing[str]
    applications: Listing[Application]
    unread: Listing[str]
    blockers: Listing[Finding]
    risk_levels: list[tuple[Level, int]]
    risks: Listing[Finding]
    no_effect: Listing[Finding]
    warnings: Listing[Finding]
    notes: Listing[Finding]
    clusters: Fleet
    composites: Fleet
    stages: Listing[Stage]
    topology: Listing[Tree]
    broken: Listing[BrokenReference]
    pending: Listing[Finding]
    repeats: Listing[RepeatedEdit]
    images: Listing[Image]
    moves: Listing[Finding]
    drift: Listing[Finding]
    sources: Listing[Finding]
    tree: Listing[Node]
    # How many changes of each sort follow each other in review order.
    distinct: int
    lookalikes: int
    ignored: int
    ignored_fields: int
    # The choices in the filters' menus.
    scope_names: list[str]
    kinds: list[str]
    namespaces: list[str]


def overview_of(plan: Plan, grouping: Grouping) -> tuple[Overview, list[Listing[Any]]]:
    """Return the overview, and the later pages of its lists by number."""
    lister, summary, others = Lister(plan), plan.summary, reach.other_scopes(plan)
    overview = Overview(
        headline=plan.headline,
        built=clip(reach.built(plan), 300),
        compared_with=reach.compared_with(plan),
        has_changes=plan.has_changes,
        has_spec_changes=plan.has_spec_changes,
        has_errors=plan.has_errors,
        has_unknowns=plan.has_unknowns,
        summary=[(action, summary[action]) for action in WORST_FIRST if summary[action]],
        scopes=scopes.scopes(plan, lister),
        other_scopes_are=reach.describe_other_scopes(others),
        other_scopes=lister.listing("names", [scope.name for scope in others], 0),
        applications=scopes.applications(plan, lister),
        unread=lister.listing("names", plan.unread, 8),
        blockers=findings.blockers(plan, lister),
        risk_levels=list(Counter(risk.level for risk in plan.risks).items()),
        risks=findings.risks(plan, lister),
        no_effect=findings.no_effect(plan, lister),
        warnings=findings.notices(plan, "warning", lister),
        notes=findings.notices(plan, "note", lister),
        clusters=fleet.fleet(plan, "Cluster", lister),
        composites=fleet.fleet(plan, "Composite", lister),
        stages=fleet.stages(plan, lister),
        topology=fleet.topology(plan, lister),
        broken=broken_references(plan, lister),
        pending=findings.pending(plan, lister),
        repeats=edits.repeats(plan, lister),
        images=edits.images(plan, lister),
        moves=findings.moves_and_imports(plan, lister),
        drift=findings.drift(plan, lister),
        sources=findings.sources(plan, lister),
        tree=navigation(grouping, lister),
        distinct=len(grouping.edits),
        lookalikes=len(grouping.lookalikes),
        ignored=len(grouping.ignored),
        ignored_fields=sum(field.ignored for change in plan.changes for field in change.fields),
        scope_names=[scope.name for scope in plan.touched_scopes[:_MAX_CHOICES]],
        kinds=_commonest([change.kind for change in plan.changes]),
        namespaces=_commonest([change.namespace for change in plan.changes if change.namespace]),
    )
    return overview, lister.pages


def load_overview(stored: Object) -> Overview:
    """Read an overview that another version stored. A section that it lacks is empty."""
    nothing = Plan(Basis())
    empty, _ = overview_of(nothing, group_changes(nothing))
    return cast(Overview, {**empty, **stored})


def _commonest(values: list[str]) -> list[str]:
    return sorted(value for value, _ in Counter(values).most_common(_MAX_CHOICES))
