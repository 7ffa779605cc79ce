"""Follow a change up to the Flux or Argo CD objects that apply it."""

from typing import Final

from diffs.model.change import Change
from diffs.model.plan import Plan

# As the filter `applied_by`: the objects that neither Flux, Argo CD nor a controller would write.
NO_APPLIER: Final = "none"


class Appliers:
    def __init__(self, plan: Plan) -> None:
        self._applied_by = {c.address: c.applied_by for c in plan.changes if c.applied_by}
        self._derived_from = {a: owner.address for owner in plan.owners for a in owner.changes}

    def chain(self, change: Change) -> list[str]:
        """List the addresses that lead to the change, such as a Kustomization and its release.

        A predicted object's chain passes through its Cluster or composite. The chain is empty
        unless Flux or Argo CD applies some object in it.
        """
        # Flux's own Kustomization applies itself, so the owners can form a cycle.
        seen: dict[str, None] = {}
        address: str | None = change.address
        while address and address not in seen:
            seen[address] = None
            address = self._applied_by.get(address) or self._derived_from.get(address)
        return list(seen)[:0:-1] if any(link in self._applied_by for link in seen) else []
