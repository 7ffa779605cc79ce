"""The overview of a plan, put together."""

from collections import Counter
from typing import Any, Final, TypedDict

from diffs.model.change import Action
from diffs.model.plan import Plan
from diffs.model.review import Level
from diffs.model.wording import BASELINE_NAMES
from diffs.report.grouping import WORST_FIRST, tiers
from diffs.report.overview import edits, findings, fleet
from diffs.report.overview.edits import Image, RepeatedEdit
from diffs.report.overview.findings import Finding
from diffs.report.overview.fleet import Fleet, Stage, Tree
from diffs.report.overview.listing import Lister, Listing

_MAX_CHOICES: Final = 100


class Overview(TypedDict):
    headline: str
    compared_with: str
    has_changes: bool
    has_spec_changes: bool
    has_errors: bool
    has_unknowns: bool
    summary: list[tuple[Action, int]]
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
    pending: Listing[Finding]
    repeats: Listing[RepeatedEdit]
    images: Listing[Image]
    moves: Listing[Finding]
    drift: Listing[Finding]
    # The sizes of the tiers, which follow each other in review order.
    distinct: int
    lookalikes: int
    ignored: int
    ignored_fields: int
    kinds: list[str]
    namespaces: list[str]


def overview_of(plan: Plan) -> tuple[Overview, list[Listing[Any]]]:
    """The overview, and the later pages of its lists by number."""
    lister, order = Lister(plan.changes), tiers(plan)
    summary = plan.summary
    overview = Overview(
        headline=plan.headline,
        compared_with=compared_with(plan),
        has_changes=plan.has_changes,
        has_spec_changes=plan.has_spec_changes,
        has_errors=plan.has_errors,
        has_unknowns=plan.has_unknowns,
        summary=[(action, summary[action]) for action in WORST_FIRST if summary[action]],
        blockers=findings.blockers(plan, lister),
        risk_levels=list(Counter(risk.level for risk in plan.risks).items()),
        risks=findings.risks(plan, lister),
        no_effect=findings.no_effect(plan, lister),
        warnings=findings.notices(plan, "warning", lister),
        notes=findings.notices(plan, "note", lister),
        clusters=fleet.fleet(plan, "cluster-api", lister),
        composites=fleet.fleet(plan, "crossplane", lister),
        stages=fleet.stages(plan, lister),
        topology=fleet.topology(plan, lister),
        pending=findings.pending(plan, lister),
        repeats=edits.repeats(plan, lister),
        images=edits.images(plan, lister),
        moves=findings.moves_and_imports(plan, lister),
        drift=findings.drift(plan, lister),
        distinct=len(order.distinct),
        lookalikes=len(order.lookalikes),
        ignored=len(order.ignored),
        ignored_fields=sum(field.ignored for change in plan.changes for field in change.fields),
        kinds=_commonest([change.kind for change in plan.changes]),
        namespaces=_commonest([change.namespace for change in plan.changes if change.namespace]),
    )
    return overview, lister.pages


def compared_with(plan: Plan) -> str:
    producers = {change.origin.by for change in (*plan.changes, *plan.drift)}
    if producers == {"terraform"}:
        return "Terraform's state"
    baseline = BASELINE_NAMES[plan.basis.baseline]
    return f"Terraform's state; manifests with {baseline}" if "terraform" in producers else baseline


def _commonest(values: list[str]) -> list[str]:
    return sorted(value for value, _ in Counter(values).most_common(_MAX_CHOICES))
