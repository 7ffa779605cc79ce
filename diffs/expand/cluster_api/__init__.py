"""Cluster API: what its controllers and webhooks would do, and which machines that replaces.

The package is an Expander. Its parts build on each other: api, topology, webhooks, planning.
"""

from collections.abc import Iterable, Sequence

from diffs.expand.cluster_api.api.ownership import convert
from diffs.expand.cluster_api.api.schemas import outline_definitions
from diffs.expand.cluster_api.planning.render import render_cluster
from diffs.expand.cluster_api.planning.units import FleetPlanner
from diffs.expand.world import Unit, World
from diffs.model.baseline import Baseline, Store
from diffs.model.values import Object

__all__ = ["convert", "definitions", "render", "units"]


def definitions(submitted: Store, stored: Baseline) -> Iterable[Object]:
    return outline_definitions()


def units(world: World) -> Sequence[Unit]:
    return FleetPlanner(world).units()


def render(world: World) -> Iterable[Object]:
    planner = FleetPlanner(world)
    for address in dict.fromkeys(planner.clusters() if planner.fleet.touched else ()):
        yield from render_cluster(planner.fleet, address)
