"""Narrow a plan to some of its Clusters, for `--cluster`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from diffs.assess.risks import BUILT_IN
from diffs.assess.risks.machines import clusters_of
from diffs.assess.risks.rule import Rule
from diffs.assess.summarise import summarise
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import TopoplanError
from diffs.model.fleet import Owner
from diffs.model.plan import Plan
from diffs.model.review import RuleResult
from diffs.model.scopes import in_scope
from diffs.model.wording import count, some_of


def only_clusters(plan: Plan, names: Sequence[str], rules: Sequence[Rule] = BUILT_IN) -> Plan:
    """Drop the other Clusters and the objects predicted for them.

    A name may be `name` or `namespace/name`. It matches in every scope, unless it starts with
    `scope::`. Pass the rules that the plan was made with, because they run again.
    """
    clusters = clusters_of(plan)
    spellings = {cluster.address: _spellings(plan, cluster) for cluster in clusters}
    for name in names:
        if not any(name in spelt for spelt in spellings.values()):
            known = some_of(list(dict.fromkeys(c.name for c in clusters)), most=10) or "none"
            raise TopoplanError(f"This plan reaches no Cluster {name!r}. It reaches {known}.")
    others = [c for c in clusters if spellings[c.address].isdisjoint(names)]
    dropped = {address for owner in others for address in (owner.address, *owner.changes)}
    dropped_clusters = set(map(plan.cluster_key, others))
    kept = spellings.keys() - dropped
    narrowed = replace(
        plan,
        changes=tuple(change for change in plan.changes if change.address not in dropped),
        rollouts=tuple(r for r in plan.rollouts if plan.cluster_key(r) not in dropped_clusters),
        owners=tuple(owner for owner in plan.owners if owner.address not in dropped),
        diagnostics=tuple(_diagnostics(plan, dropped)),
        rules=tuple(_rule_results(plan, dropped)),
        consequences=tuple(
            found
            for found in plan.consequences
            if dropped.isdisjoint(found.addresses) or not kept.isdisjoint(found.addresses)
        ),
    )
    return summarise(narrowed, rules=rules)


def _diagnostics(plan: Plan, dropped: set[str]) -> Iterator[Diagnostic]:
    """Sum up the errors that are dropped, or a blocked plan would read as if it could go ahead."""
    yield from (found for found in plan.diagnostics if found.address not in dropped)
    errors = [d for d in plan.diagnostics if d.address in dropped and d.severity == "error"]
    if errors:
        code = "unknown-left-out" if all(error.is_unknown for error in errors) else "left-out"
        message = (
            f"The whole plan is blocked by {count(len(errors), 'error')} in the Clusters that "
            "are left out. Plan without --cluster to see why."
        )
        yield Diagnostic("error", code, message)


def _rule_results(plan: Plan, dropped: set[str]) -> Iterator[RuleResult]:
    for result in plan.rules:
        addresses = tuple(address for address in result.addresses if address not in dropped)
        if addresses or not result.addresses:
            yield replace(result, addresses=addresses)


def _spellings(plan: Plan, cluster: Owner) -> set[str]:
    names = cluster.name, f"{cluster.namespace}/{cluster.name}"
    return {*names, *(in_scope(plan.scope_of(cluster.address), name) for name in names)}
