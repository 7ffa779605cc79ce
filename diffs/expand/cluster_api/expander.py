"""Implements the Expander protocol for Cluster API."""

from collections.abc import Iterable, Sequence

from diffs.expand.cluster_api.api.ownership import convert
from diffs.expand.cluster_api.api.schemas import outline_definitions
from diffs.expand.cluster_api.planning.render import render_cluster
from diffs.expand.cluster_api.planning.units import FleetPlanner
from diffs.expand.world import GroupKind, Unit, World
from diffs.model.baseline import Baseline, Store
from diffs.model.findings import Findings
from diffs.model.values import Object

__all__ = ["convert", "cross_check", "definitions", "redefined_kinds", "render", "units"]


def definitions(submitted: Store, stored: Baseline) -> Iterable[Object]:
    return outline_definitions()


def redefined_kinds(submitted: Store) -> set[GroupKind]:
    return set()


def units(world: World) -> Sequence[Unit]:
    return FleetPlanner(world).units()


def cross_check(findings: Findings) -> None:
    return


def render(world: World) -> Iterable[Object]:
    planner = FleetPlanner(world)
    for address in dict.fromkeys(planner.clusters() if planner.fleet.touched else ()):
        yield from render_cluster(planner.fleet, address)
