"""A composite before the change: what it has, and what its Composition made of it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from diffs.expand.crossplane.controller.composite import Composite, is_paused
from diffs.expand.crossplane.controller.converge import Settled, settle
from diffs.expand.crossplane.controller.lookups import Lookups
from diffs.expand.crossplane.controller.reconcile import Reconciler
from diffs.expand.crossplane.controller.selection import Selection, select
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.diagnostic import UNKNOWN_PREFIX
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address


@dataclass
class Present:
    lookups: Lookups
    nested: Mapping[str, Traced]
    was_paused: bool
    selection: Selection | None = None
    # None where the old Composition is not at hand, or fails.
    settled: Settled | None = None
    # By composition resource name. From a base revision, they are the ones it would have made.
    observed: dict[str, Traced] = field(default_factory=dict)
    missing: list[Address] = field(default_factory=list)
    # Why its resources are not known.
    doubt: UnpredictableError | None = None


def present_of(
    old: Composite | None, new: Composite, fleet: Fleet, nested: Mapping[str, Traced]
) -> Present:
    """`nested` are composites below it whose status is worked out, as a base revision has none."""
    present = Present(Lookups(fleet.before), nested, old is not None and is_paused(old.xr.body))
    # A submitted composite can bring its resourceRefs along.
    holder = old if old and old.setting("resourceRefs") else new
    if not fleet.from_base:
        observation = fleet.observer.observe(holder)
        present.observed, present.missing = observation.resources, observation.missing
        if observation.unreadable:
            message = f"its resources cannot be read: {observation.unreadable}"
            present.doubt = UnpredictableError("resources", message)
    if old and fleet.from_base:
        _work_out(old, present, fleet)
    elif old:
        with suppress(CompositionError, UnreadableError):
            present.selection = select(old, fleet.before)
            present.settled = _settle(old, present.selection, present, fleet)
    return present


def _work_out(old: Composite, present: Present, fleet: Fleet) -> None:
    try:
        selection = present.selection = select(old, fleet.before)
        # What a pinned revision made is not known, but this is enough to find nested composites.
        content = selection.content or fleet.before.compositions.get(selection.name)
        present.settled = _settle(old, selection._replace(content=content), present, fleet)
        present.observed = present.settled.observed
        selection.require()
    except CompositionError as error:
        preface = "its resources cannot be worked out from the base revision, where "
        present.doubt = about_base(preface, error)


def about_base(preface: str, error: CompositionError) -> UnpredictableError:
    """A failure in the base revision leaves the old resources unknown, whatever its cause."""
    is_unknown = isinstance(error, UnpredictableError)
    subject = error.code.removeprefix(UNKNOWN_PREFIX) if is_unknown else "base"
    return UnpredictableError(subject, f"{preface}{error}", error.where)


def _settle(old: Composite, selection: Selection, present: Present, fleet: Fleet) -> Settled:
    pipeline = fleet.before.pipeline(selection.require())
    reconciler = Reconciler(old, pipeline, present.lookups, fleet.world.is_namespaced)
    return settle(reconciler, present.observed, present.nested)
