"""Works out a composite's resources, and its Composition's output, before the change."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from diffs.expand.crossplane.controller.composite import Composite, is_paused
from diffs.expand.crossplane.controller.converge import Converged, converge
from diffs.expand.crossplane.controller.lookups import CatalogLookup
from diffs.expand.crossplane.controller.reconcile import Reconciler
from diffs.expand.crossplane.controller.selection import Selection, select
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.diagnostic import UNKNOWN_PREFIX
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address


@dataclass
class StateBefore:
    lookup: CatalogLookup
    nested: Mapping[str, Traced]
    was_paused: bool
    selection: Selection | None = None
    # None if the old Composition was not found, or fails.
    converged: Converged | None = None
    # By composition resource name. With a base revision, these are derived and not stored.
    observed: dict[str, Traced] = field(default_factory=dict)
    missing: list[Address] = field(default_factory=list)
    # Why the composite's existing resources are unknown.
    unknown: UnpredictableError | None = None


def state_before(
    old: Composite | None, new: Composite, edits: Edits, nested: Mapping[str, Traced]
) -> StateBefore:
    """`nested` holds derived statuses of nested composites, since a base revision stores none."""
    old_state = StateBefore(
        CatalogLookup(edits.before), nested, old is not None and is_paused(old.xr.body)
    )
    # A submitted composite that was copied from a cluster has resourceRefs of its own.
    holder = old if old and old.setting("resourceRefs") else new
    if not edits.from_base:
        observation = edits.observer.observe(holder)
        old_state.observed, old_state.missing = observation.resources, observation.missing
        if observation.unreadable:
            message = f"its resources cannot be read: {observation.unreadable}"
            old_state.unknown = UnpredictableError("resources", message)
    if old and edits.from_base:
        _derive_from_base(old, old_state, edits)
    elif old:
        with suppress(CompositionError, UnreadableError):
            old_state.selection = select(old, edits.before)
            old_state.converged = _converge(old, old_state.selection, old_state, edits)
    return old_state


def _derive_from_base(old: Composite, old_state: StateBefore, edits: Edits) -> None:
    try:
        selection = old_state.selection = select(old, edits.before)
        # A pinned revision's output is unknown, but the Composition is close enough to find nested
        # composites.
        content = selection.content or edits.before.compositions.get(selection.name)
        old_state.converged = _converge(old, selection._replace(content=content), old_state, edits)
        old_state.observed = old_state.converged.observed
        selection.require()
    except CompositionError as error:
        preface = "its resources cannot be derived from the base revision, where "
        old_state.unknown = unknown_in_base(preface, error)


def unknown_in_base(preface: str, error: CompositionError) -> UnpredictableError:
    """Turns a failure in the base revision into an unknown: the old resources cannot be derived."""
    is_unknown = isinstance(error, UnpredictableError)
    subject = error.code.removeprefix(UNKNOWN_PREFIX) if is_unknown else "base"
    return UnpredictableError(subject, f"{preface}{error}", error.where)


def _converge(
    old: Composite, selection: Selection, old_state: StateBefore, edits: Edits
) -> Converged:
    pipeline = edits.before.pipeline(selection.require())
    reconciler = Reconciler(old, pipeline, old_state.lookup, edits.world.is_namespaced)
    return converge(reconciler, old_state.observed, old_state.nested)
