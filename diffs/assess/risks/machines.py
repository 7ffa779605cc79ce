"""Risks to machines."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from diffs.assess.risks.rule import Sentence
from diffs.model.change import Change
from diffs.model.fleet import Fate, Owner
from diffs.model.plan import Plan
from diffs.model.review import Level, Risk
from diffs.model.values import dig
from diffs.model.wording import count, some_of

MACHINE_RULES: Final[tuple[tuple[str, Level, Fate, str], ...]] = (
    ("machines-removed", "critical", "removed", "Removes"),
    ("machines-replaced", "high", "replaced", "Replaces"),
    ("machines-may-be-replaced", "high", "provider-dependent", "May replace"),
)


class Tally(NamedTuple):
    """The clusters that have groups of one fate, and those groups' machines in words."""

    clusters: list[Owner]
    machines: str


def tally(plan: Plan, fate: Fate) -> Tally:
    clusters = [owner for owner in plan.owners if any(g.fate == fate for g in owner.groups)]
    sizes = [group.machines for owner in clusters for group in owner.groups if group.fate == fate]
    known = sum(size or 0 for size in sizes)
    if None not in sizes:
        return Tally(clusters, count(known, "machine"))
    return Tally(clusters, f"at least {count(known, 'machine')}" if known else "machines")


def machine_risks(plan: Plan) -> Iterator[Risk]:
    for rule, level, fate, verb in MACHINE_RULES:
        clusters, machines = tally(plan, fate)
        if clusters:
            names = some_of([owner.name for owner in clusters])
            where = f"{count(len(clusters), 'cluster')} ({names})" if len(clusters) > 1 else names
            yield Risk(
                level, rule, f"{verb} {machines} in {where}.", _addresses(plan, clusters, fate)
            )


def scaled_down(change: Change) -> Sentence | None:
    """Scaling to zero has a rule of its own."""
    has_machines = change.kind.endswith(("ControlPlane", "MachineDeployment", "MachinePool"))
    if not has_machines or "cluster.x-k8s.io/" not in (change.api_version or ""):
        return None
    was, becomes = (dig(side, "spec", "replicas") for side in (change.before, change.after))
    if isinstance(was, int) and isinstance(becomes, int) and 0 < becomes < was:
        return Sentence("Scales", f" from {was:,} to {becomes:,}, which deletes machines")
    return None


def _addresses(plan: Plan, clusters: list[Owner], fate: Fate) -> tuple[str, ...]:
    if fate == "removed":
        kinds = {group.kind for owner in clusters for group in owner.groups}
        theirs = {address for owner in clusters for address in owner.changes}
        gone = (c for c in plan.changes if c.action == "delete" and c.kind in kinds)
        return tuple(c.address for c in gone if c.address in theirs or c.origin.by == "input")
    certainty = "certain" if fate == "replaced" else fate
    rolling = (r.address for r in plan.rollouts if r.certainty == certainty and r.address)
    return tuple(dict.fromkeys(rolling))
