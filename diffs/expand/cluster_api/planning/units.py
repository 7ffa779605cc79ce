"""Finds the Clusters that a submission affects, and makes the units that plan them."""

from collections.abc import Iterator
from functools import partial

from diffs.expand.cluster_api.planning.cluster import plan_cluster
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.report import ClusterReport
from diffs.expand.cluster_api.planning.shared import Reach, SharedObjects
from diffs.expand.cluster_api.topology.inputs import is_class, is_cluster
from diffs.expand.world import Unit, World
from diffs.model.diagnostic import Diagnostic
from diffs.model.findings import Findings
from diffs.model.resource import Address


class FleetPlanner:
    def __init__(self, world: World) -> None:
        self.fleet = FleetIndex(world)
        self._shared = SharedObjects(self.fleet, self._reach)
        self._reaches: dict[Address, Reach] = {}

    def units(self) -> list[Unit]:
        """List the units. Classes and templates come last, to reuse their Clusters' results."""
        if not self.fleet.touched:
            return []
        clusters = sorted(
            set(self.clusters()), key=lambda address: (address.namespace or "", address.name)
        )
        others = [address for address in self.fleet.touched if not is_cluster(address)]
        return [
            *(partial(self._plan_cluster, address) for address in clusters),
            *(partial(self._shared.plan, address) for address in others),
            self._report_blind_spots,
        ]

    def clusters(self) -> Iterator[Address]:
        fleet = self.fleet
        yield from filter(is_cluster, fleet.touched)
        for found in fleet.classes:
            stored = fleet.old_class(found.address) if found.address in fleet.touched else None
            inputs = {
                found.address,
                *found.template_addresses,
                *(stored.template_addresses if stored else ()),
                *fleet.extensions_of(found),
            }
            if not inputs.isdisjoint(fleet.touched):
                yield from fleet.users_after.get(found.address, ())
        for cluster, groups in fleet.machine_groups.items():
            if any(address in fleet.touched for address in groups):
                yield cluster
        for address in fleet.touched:
            yield from (cluster for cluster, _ in self._shared.groups_by_reference.get(address, ()))

    def _plan_cluster(self, address: Address) -> Findings:
        report = plan_cluster(self.fleet, address)
        self._reaches[address] = _reach_of(report)
        return report.findings

    def _reach(self, address: Address) -> Reach:
        if address not in self._reaches:
            self._plan_cluster(address)
        return self._reaches[address]

    def _report_blind_spots(self) -> Findings:
        shared = [a for a in self.fleet.touched if is_class(a) or a.kind.endswith("Template")]
        edited = next(filter(self.fleet.world.is_edited, shared), None)
        errors = {kind: self.fleet.unreadable(kind) for kind in ("Cluster", "ClusterClass")}
        return Findings(
            diagnostics=[
                Diagnostic(
                    "error",
                    "unknown-fleet",
                    f"This edit may affect {kind} objects that cannot be listed: {error}",
                    str(edited),
                )
                for kind, error in errors.items()
                if edited and error
            ]
        )


def _reach_of(report: ClusterReport) -> Reach:
    return Reach(report.verdict, frozenset(report.reached), frozenset(report.making_machines))
