"""The resources that one reconcile composes, for `topoplan render --generated`."""

from collections.abc import Iterator

from diffs.expand.crossplane.api.xrd import OWN_FIELDS
from diffs.expand.crossplane.controller.composite import (
    Composite,
    Lineage,
    composite_for,
    is_paused,
)
from diffs.expand.crossplane.controller.lookups import Lookups
from diffs.expand.crossplane.controller.nested import is_made_up, nested, read_claim, unbound
from diffs.expand.crossplane.controller.reconcile import Reconciler, same_kind
from diffs.expand.crossplane.controller.selection import select
from diffs.expand.crossplane.functions.run import Run
from diffs.expand.crossplane.planning.affected import NO_DEFINITION, bound_composite, find_subjects
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.values.budget import Budget
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import untagged, with_placeholders
from diffs.model.errors import InputError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map


def render_all(fleet: Fleet) -> Iterator[Object | InputError]:
    for resource in find_subjects(fleet, []):
        if resource.address in fleet.after.deleted or is_paused(resource.body):
            continue
        try:
            yield from _render(composite_of(resource, fleet), resource, fleet)
        except CompositionError as error:
            yield _failure(error, str(resource.address), resource)


def _failure(error: CompositionError, name: str, root: Resource) -> InputError:
    where = error.where if error.where.file else root.origin
    return InputError(f"{name} cannot be rendered: {error}", where.file, where.line)


def composite_of(resource: Resource, fleet: Fleet) -> Composite:
    definition = fleet.after.definition(resource.group, resource.kind)
    if definition is None:
        raise CompositionError(NO_DEFINITION)
    change = fleet.world.change(resource.address)
    applied = fleet.world.after.get(resource.address)
    body = resource.body if applied is None or (change and change.error) else applied.body
    # A composite that is copied from a cluster brings its uid and status along.
    traced = Traced(apply_merge_patch(resource.body, body))
    lineage = Lineage(str(resource.address), Budget())
    if definition.kind == resource.kind:
        return fleet.observer.identified(Composite.of(traced, definition, lineage))
    claim = read_claim(traced, definition)
    address = bound_composite(Resource(claim.body), fleet)
    if not (bound := address and fleet.world.before.get(address)):
        name = fleet.observer.composite_name(resource.address, definition)
        return fleet.observer.identified(unbound(claim, definition, lineage, name))
    wanted = composite_for(claim.body, definition, bound.name, bound.body)
    return Composite.of(Traced(_laid_over(bound.body, wanted)), definition, lineage)


def reconcile_once(composite: Composite, fleet: Fleet) -> Run:
    pipeline = fleet.after.pipeline(select(composite, fleet.after).require())
    reconciler = Reconciler(composite, pipeline, Lookups(fleet.after), fleet.world.is_namespaced)
    observation = fleet.observer.observe(composite)
    if observation.unreadable:
        raise observation.unreadable
    return reconciler.reconcile(composite.xr, reconciler.pair(observation.resources))


def nested_composite(key: str, run: Run, parent: Composite, fleet: Fleet) -> Composite | None:
    """A composed composite that has a Composition at hand. Any other is a leaf."""
    desired, observed = run.desired[key].body, run.observed.get(key)
    body = with_placeholders(desired)
    if observed and same_kind(observed.body, body):
        body = _laid_over(observed.body, body)
    made_up = is_made_up(desired, parent.lineage)
    child = nested(Traced(body), made_up, parent.lineage.below(key), fleet.after)
    return child if child and fleet.after.has_composition_for(child.definition) else None


def _render(composite: Composite, root: Resource, fleet: Fleet) -> Iterator[Object | InputError]:
    if is_paused(composite.xr.body):
        return
    run = reconcile_once(composite, fleet)
    for key, resource in run.desired.items():
        yield untagged(with_placeholders(resource.body))
        if child := nested_composite(key, run, composite, fleet):
            try:
                yield from _render(child, root, fleet)
            except CompositionError as error:
                yield _failure(error, child.lineage.trail, root)


def _laid_over(stored: Object, applied: Object) -> Object:
    """The author's part of the spec is replaced. Crossplane's own fields and the status stay."""
    merged: Object = apply_merge_patch(stored, applied)
    kept = {key: value for key, value in as_map(merged.get("spec")).items() if key in OWN_FIELDS}
    return merged | {"spec": as_map(applied.get("spec")) | kept}
