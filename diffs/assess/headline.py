"""Summarise a plan in one sentence."""

from collections.abc import Iterator, Sequence
from typing import Final

from diffs.assess.risks.data_loss import cloud_resource_destroyed
from diffs.assess.risks.machines import clusters_of, tally
from diffs.model.plan import Plan
from diffs.model.wording import capitalised, count, some_of

# Scopes and files are named only while they are this few, and their names this short together.
_MOST_NAMES: Final = 3
_LONGEST_NAMES: Final = 60


def headline(plan: Plan) -> str:
    effects = [*_machines(plan), *_cloud_resources(plan)] or list(_objects(plan))
    summed_up = some_of(effects, most=len(effects))
    clauses = [
        _destroyed_by_terraform(plan),
        summed_up,
        _broken(plan),
        _scopes(plan),
        *_troubles(plan),
    ]
    sentence = "; ".join(filter(None, clauses))
    if not plan.unread:
        return capitalised(sentence or "no changes")
    verb = "was" if len(plan.unread) == 1 else "were"
    unread = f"{count(len(plan.unread), 'changed file')} {verb} not read{_named(plan.unread)}"
    return capitalised(f"{sentence}; {unread}" if sentence else f"no object differs, but {unread}")


def _machines(plan: Plan) -> Iterator[str]:
    fleet = count(len(clusters_of(plan)), "cluster")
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


def _destroyed_by_terraform(plan: Plan) -> str:
    own = (c for c in plan.changes if not c.producer.is_kubernetes and c.kind != "output")
    names = [change.address for change in own if cloud_resource_destroyed(change)]
    return f"destroys {count(len(names), 'Terraform resource')}{_named(names)}" if names else ""


def _broken(plan: Plan) -> str:
    grave = (found for found in plan.consequences if found.level == "high")
    broken = {(referrer, found.target) for found in grave for referrer in found.referrers}
    return f"breaks {count(len(broken), 'reference')}" if broken else ""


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


def _scopes(plan: Plan) -> str:
    names = [scope.name for scope in plan.touched_scopes]
    if not names:
        return ""
    return f"touches {len(names):,} of {count(len(plan.scopes), 'scope')}{_named(names)}"


def _troubles(plan: Plan) -> Iterator[str]:
    failed = [scope.name for scope in plan.scopes if scope.state == "failed"]
    if failed:
        yield f"{count(len(failed), 'scope')} could not be built{_named(failed)}"
    denying = [result.rule for result in plan.rules if result.outcome == "deny"]
    if denying:
        yield f"denied by {count(len(denying), 'rule')}{_named(denying)}"
    broken = [result.rule for result in plan.rules if result.outcome == "failed"]
    if broken:
        yield f"{count(len(broken), 'rule')} could not be evaluated{_named(broken)}"
    if rejected := plan.summary["rejected"]:
        yield f"{count(rejected, 'object')} would be rejected"
    elif plan.has_errors and not (failed or denying or broken):
        yield "it would not go through as it is"
    if unknown := sum(diagnostic.is_unknown for diagnostic in plan.diagnostics):
        yield f"{count(unknown, 'part')} could not be predicted"


def _named(names: Sequence[str]) -> str:
    listed = some_of(["the top folder" if name == "." else name for name in names], len(names))
    return f" ({listed})" if len(names) <= _MOST_NAMES and len(listed) <= _LONGEST_NAMES else ""
