"""The plan in one sentence."""

from collections.abc import Iterator

from diffs.assess.risks.machines import tally
from diffs.model.plan import Plan
from diffs.model.wording import capitalised, count, some_of


def headline(plan: Plan) -> str:
    clauses = [*_machines(plan), *_cloud_resources(plan)] or list(_objects(plan))
    sentence = some_of(clauses, most=len(clauses))
    troubles = "; ".join(_troubles(plan))
    sentence = "; ".join(filter(None, (sentence, troubles))) or "no changes"
    return capitalised(sentence)


def _machines(plan: Plan) -> Iterator[str]:
    fleet = count(sum(owner.by == "cluster-api" for owner in plan.owners), "cluster")
    replaced, removed = tally(plan, "replaced"), tally(plan, "removed")
    uncertain = tally(plan, "provider-dependent")
    if replaced.clusters:
        yield f"replaces {replaced.machines} in {len(replaced.clusters):,} of {fleet}"
    for verb, (clusters, machines) in (("removes", removed), ("may replace", uncertain)):
        if clusters:
            where = (
                count(len(clusters), "cluster")
                if replaced.clusters
                else f"{len(clusters):,} of {fleet}"
            )
            yield f"{verb} {machines} in {where}"


def _cloud_resources(plan: Plan) -> Iterator[str]:
    if destroyed := sum(c.details.get("external_resource") == "destroyed" for c in plan.changes):
        yield f"destroys {count(destroyed, 'cloud resource')}"


def _objects(plan: Plan) -> Iterator[str]:
    summary = plan.summary
    counts = {
        "creates": summary["create"],
        "updates": summary["update"],
        "replaces": summary["replace"],
        "deletes": summary["delete"],
        "reads": summary["read"],
        "forgets": summary["forget"],
        "moves": sum("previous_address" in change.details for change in plan.changes),
        "imports": sum("importing" in change.details for change in plan.changes),
    }
    for position, (verb, number) in enumerate((v, n) for v, n in counts.items() if n):
        yield f"{verb} {number:,}" if position else f"{verb} {count(number, 'object')}"


def _troubles(plan: Plan) -> Iterator[str]:
    if rejected := plan.summary["rejected"]:
        yield f"{count(rejected, 'object')} would be rejected"
    elif plan.has_errors:
        yield "it would not go through as it is"
    if unknown := sum(diagnostic.is_unknown for diagnostic in plan.diagnostics):
        yield f"{count(unknown, 'part')} could not be predicted"
