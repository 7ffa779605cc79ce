"""Renders the resources that one reconcile composes, for `topoplan render --generated`."""

from collections.abc import Iterator

from diffs.expand.crossplane.api.xrd import CROSSPLANE_FIELDS
from diffs.expand.crossplane.controller.composite import (
    Composite,
    Lineage,
    composite_for,
    is_paused,
)
from diffs.expand.crossplane.controller.lookups import CatalogLookup
from diffs.expand.crossplane.controller.nested import (
    as_composite,
    has_generated_name,
    new_composite_for,
    read_claim,
)
from diffs.expand.crossplane.controller.reconcile import Reconciler, same_kind
from diffs.expand.crossplane.controller.selection import select
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.planning.affected import NO_DEFINITION, bound_composite, find_roots
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import untagged, with_placeholders
from diffs.model.errors import InputError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map


def render_all(edits: Edits) -> Iterator[Object | InputError]:
    for resource in find_roots(edits, []):
        if resource.address in edits.after.deleted or is_paused(resource.body):
            continue
        try:
            yield from _render(composite_of(resource, edits), resource, edits)
        except CompositionError as error:
            yield _failure(error, str(resource.address), resource)


def _failure(error: CompositionError, name: str, root: Resource) -> InputError:
    where = error.where if error.where.file else root.origin
    return InputError(f"{name} cannot be rendered: {error}", where.file, where.line)


def composite_of(resource: Resource, edits: Edits) -> Composite:
    definition = edits.after.definition(resource.group, resource.kind)
    if definition is None:
        raise CompositionError(NO_DEFINITION)
    change = edits.world.change(resource.address)
    applied = edits.world.after.get(resource.address)
    body = resource.body if applied is None or (change and change.error) else applied.body
    # A composite that was copied from a cluster keeps its uid and status.
    traced = Traced(apply_merge_patch(resource.body, body))
    lineage = Lineage(str(resource.address), CompositionBudget())
    if definition.kind == resource.kind:
        return edits.observer.with_known_uid(Composite.of(traced, definition, lineage))
    claim = read_claim(traced, definition)
    address = bound_composite(Resource(claim.body), edits)
    if not (bound := address and edits.world.before.get(address)):
        name = edits.observer.composite_name(resource.address, definition)
        return edits.observer.with_known_uid(new_composite_for(claim, definition, lineage, name))
    wanted = composite_for(claim.body, definition, bound.name, bound.body)
    return Composite.of(Traced(_applied_to(bound.body, wanted)), definition, lineage)


def reconcile_once(composite: Composite, edits: Edits) -> PipelineRun:
    pipeline = edits.after.pipeline(select(composite, edits.after).require())
    reconciler = Reconciler(
        composite, pipeline, CatalogLookup(edits.after), edits.world.is_namespaced
    )
    observation = edits.observer.observe(composite)
    if observation.unreadable:
        raise observation.unreadable
    return reconciler.reconcile(composite.xr, reconciler.pair(observation.resources))


def nested_composite(
    key: str, run: PipelineRun, parent: Composite, edits: Edits
) -> Composite | None:
    """Returns a composed resource as a composite, if a Composition for its kind is found."""
    desired, observed = run.desired[key].body, run.observed.get(key)
    body = with_placeholders(desired)
    if observed and same_kind(observed.body, body):
        body = _applied_to(observed.body, body)
    is_generated = has_generated_name(desired, parent.lineage)
    child = as_composite(Traced(body), is_generated, parent.lineage.below(key), edits.after)
    return child if child and edits.after.has_composition_for(child.definition) else None


def _render(composite: Composite, root: Resource, edits: Edits) -> Iterator[Object | InputError]:
    if is_paused(composite.xr.body):
        return
    run = reconcile_once(composite, edits)
    for key, resource in run.desired.items():
        yield untagged(with_placeholders(resource.body))
        if child := nested_composite(key, run, composite, edits):
            try:
                yield from _render(child, root, edits)
            except CompositionError as error:
                yield _failure(error, child.lineage.trail, root)


def _applied_to(stored: Object, applied: Object) -> Object:
    """Replaces the user's part of the spec, and keeps Crossplane's own fields and the status."""
    merged: Object = apply_merge_patch(stored, applied)
    kept = {
        key: value for key, value in as_map(merged.get("spec")).items() if key in CROSSPLANE_FIELDS
    }
    return merged | {"spec": as_map(applied.get("spec")) | kept}
