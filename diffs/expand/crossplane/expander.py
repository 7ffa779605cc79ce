"""The Expander for Crossplane.

Any custom resource may be a claim, so many plans import this module. It imports the composition
engine only once there is a claim or composite to plan.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.controller.catalog import CompositionCatalog
from diffs.expand.crossplane.controller.crds import implied_crds
from diffs.expand.crossplane.planning.affected import find_roots
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.name_conflicts import report_name_conflicts
from diffs.expand.crossplane.planning.submitted import check_submitted
from diffs.expand.world import GroupKind, Unit, World
from diffs.model.baseline import Baseline, Store
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.resource import Resource
from diffs.model.values import Object, dig

__all__ = ["convert", "cross_check", "definitions", "redefined_kinds", "render", "units"]


def definitions(submitted: Store, stored: Baseline) -> Iterable[Object]:
    return implied_crds(CompositionCatalog(submitted, stored))


def redefined_kinds(submitted: Store) -> set[GroupKind]:
    return {
        (str(dig(xrd.body, "spec", "group")), str(dig(xrd.body, "spec", names, "kind")))
        for xrd in submitted.of_kind(GROUP, "CompositeResourceDefinition")
        for names in ("names", "claimNames")
    }


def convert(body: Object, api_version: str) -> Object:
    return body


def units(world: World) -> Sequence[Unit]:
    edits = Edits(world)
    diagnostics: list[Diagnostic] = []
    roots = find_roots(edits, diagnostics)
    general = partial(check_submitted, edits, roots, diagnostics)
    return [general, *(partial(_plan, resource, edits) for resource in roots)]


def cross_check(findings: Findings) -> None:
    report_name_conflicts(findings)


def render(world: World) -> Iterable[Object | InputError]:
    from diffs.expand.crossplane.planning.render import render_all

    return render_all(Edits(world))


def _plan(resource: Resource, edits: Edits) -> Findings:
    from diffs.expand.crossplane.planning.unit import RootPlanner

    return RootPlanner(resource, edits).plan()
