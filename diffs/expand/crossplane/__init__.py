"""Crossplane: what claims, composites and edits of their definitions do to composed resources.

Any custom resource may be a claim, so many plans import this. The engine loads only when it is one.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from diffs.expand.crossplane.controller.catalog import Catalog
from diffs.expand.crossplane.controller.crds import implied_crds
from diffs.expand.crossplane.planning.affected import find_subjects
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.planning.submitted import check_submitted
from diffs.expand.world import Unit, World
from diffs.model.baseline import Baseline, Store
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.resource import Resource
from diffs.model.values import Object

__all__ = ["definitions", "render", "units"]


def definitions(submitted: Store, stored: Baseline) -> Iterable[Object]:
    return implied_crds(Catalog(submitted, stored))


def units(world: World) -> Sequence[Unit]:
    fleet = Fleet(world)
    diagnostics: list[Diagnostic] = []
    subjects = find_subjects(fleet, diagnostics)
    general = partial(check_submitted, fleet, subjects, diagnostics)
    return [general, *(partial(_plan, resource, fleet) for resource in subjects)]


def render(world: World) -> Iterable[Object | InputError]:
    from diffs.expand.crossplane.planning.render import render_all

    return render_all(Fleet(world))


def _plan(resource: Resource, fleet: Fleet) -> Findings:
    from diffs.expand.crossplane.planning.unit import Root

    return Root(resource, fleet).plan()
