"""Report the machines that Cluster API would replace or remove."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from diffs.assess.risks.rule import Sentence, located
from diffs.model.change import Change
from diffs.model.fleet import Fate, Owner, runs_machines
from diffs.model.plan import Plan
from diffs.model.producers import producer_info
from diffs.model.review import Level, Risk
from diffs.model.values import dig
from diffs.model.wording import count, some_of

MACHINE_RULES: Final[tuple[tuple[str, Level, Fate, str], ...]] = (
    ("machines-removed", "critical", "removed", "Removes"),
    ("machines-replaced", "high", "replaced", "Replaces"),
    ("machines-may-be-replaced", "high", "provider-dependent", "May replace"),
)


class Tally(NamedTuple):
    """The Clusters whose machine groups have a given fate, and a count such as `9 machines`."""

    clusters: list[Owner]
    machines: str


def clusters_of(plan: Plan) -> list[Owner]:
    """List the Clusters that the plan reaches. A Cluster in two scopes is two Clusters."""
    return [owner for owner in plan.owners if producer_info(owner.by).has_machines]


def tally(plan: Plan, fate: Fate) -> Tally:
    clusters = [owner for owner in plan.owners if any(g.fate == fate for g in owner.groups)]
    sizes = [group.machines for owner in clusters for group in owner.groups if group.fate == fate]
    known = sum(size or 0 for size in sizes)
    if None not in sizes:
        return Tally(clusters, count(known, "machine"))
    return Tally(clusters, f"at least {count(known, 'machine')}" if known else "machines")


class MachineRisks:
    def check(self, plan: Plan) -> Iterator[Risk]:
        for rule, level, fate, verb in MACHINE_RULES:
            clusters, machines = tally(plan, fate)
            if clusters:
                message = _message(plan, f"{verb} {machines}", clusters)
                yield Risk(level, rule, message, _addresses(plan, clusters, fate))


def _message(plan: Plan, effect: str, clusters: list[Owner]) -> str:
    scopes = [plan.scope_of(cluster.address) for cluster in clusters]
    names = [cluster.name for cluster in clusters]
    if len(set(scopes)) > 1:
        names = [f"{name} in {scope}" for name, scope in zip(names, scopes, strict=True)]
        scopes = []
    where = f"{count(len(names), 'cluster')} ({some_of(names)})" if len(names) > 1 else names[0]
    return located(f"{effect} in {where}.", scopes)


def scaled_down(change: Change) -> Sentence | None:
    """Report fewer machines. The rule `scaled-to-zero` reports scaling to zero."""
    kinds = ("ControlPlane", "MachineDeployment", "MachinePool", "MachineSet")
    has_machines = change.kind.endswith(kinds) and change.after and runs_machines(change.after)
    if not has_machines or "cluster.x-k8s.io/" not in (change.api_version or ""):
        return None
    was, becomes = (dig(side, "spec", "replicas") for side in (change.before, change.after))
    if isinstance(was, int) and isinstance(becomes, int) and 0 < becomes < was:
        return Sentence("Scales", f" from {was:,} to {becomes:,}, which deletes machines")
    return None


def _addresses(plan: Plan, clusters: list[Owner], fate: Fate) -> tuple[str, ...]:
    if fate == "removed":
        kinds = {(plan.scope_of(o.address), group.kind) for o in clusters for group in o.groups}
        theirs = {address for owner in clusters for address in owner.changes}
        gone = (c for c in plan.changes if c.action == "delete" and (c.scope, c.kind) in kinds)
        return tuple(c.address for c in gone if c.address in theirs or not c.producer.owner_noun)
    certainty = "certain" if fate == "replaced" else fate
    rolling = (r.address for r in plan.rollouts if r.certainty == certainty and r.address)
    return tuple(dict.fromkeys(rolling))
