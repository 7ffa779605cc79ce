"""One Cluster's part of a plan."""

from collections.abc import Sequence
from dataclasses import replace

from diffs.assess.summarise import summarise
from diffs.model.errors import TopoplanError
from diffs.model.plan import Plan
from diffs.model.wording import some_of


def only_clusters(plan: Plan, names: Sequence[str]) -> Plan:
    """Drop the other Clusters and what is predicted for them. A name may be `namespace/name`."""
    clusters = [owner for owner in plan.owners if owner.by == "cluster-api"]
    spellings = {o.address: (o.name, f"{o.namespace}/{o.name}") for o in clusters}
    for name in names:
        if not any(name in spelt for spelt in spellings.values()):
            known = some_of([owner.name for owner in clusters], most=10) or "none"
            raise TopoplanError(f"This plan reaches no Cluster {name!r}. It reaches {known}.")
    others = [o for o in clusters if set(names).isdisjoint(spellings[o.address])]
    dropped = {address for owner in others for address in (owner.address, *owner.changes)}
    dropped_names = {(owner.namespace, owner.name) for owner in others}
    narrowed = replace(
        plan,
        changes=tuple(change for change in plan.changes if change.address not in dropped),
        rollouts=tuple(r for r in plan.rollouts if (r.namespace, r.cluster) not in dropped_names),
        owners=tuple(owner for owner in plan.owners if owner.address not in dropped),
        diagnostics=tuple(d for d in plan.diagnostics if d.address not in dropped),
    )
    return summarise(narrowed)
