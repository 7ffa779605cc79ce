"""Whether a plan leaves everything that one composite uses as it is."""

from collections.abc import Set

from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.controller.selection import Selection, candidates
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address
from diffs.model.values import Json, same


def is_idle(
    fleet: Fleet,
    old: Composite | None,
    new: Composite,
    selections: tuple[Selection | None, Selection | None],
    read: Set[Address] | None,
) -> bool:
    """`read` is what its functions were given on both sides, if both ran to the end."""
    if old is None or not same(_as_input(old), _as_input(new)):
        return False
    earlier, later = selections
    if earlier is None or later is None:
        return earlier is later and not _may_select_an_edit(new, fleet)
    if not _run_the_same(earlier, later, fleet):
        return False
    if read is not None:
        return not any(map(fleet.world.is_edited, read))
    return not fleet.may_read_edits(later.content or fleet.after.compositions.get(later.name))


def _as_input(composite: Composite) -> list[Json]:
    body, metadata = composite.xr.body, composite.metadata
    return [body["apiVersion"], body.get("spec"), metadata["labels"], metadata.get("annotations")]


def _run_the_same(earlier: Selection, later: Selection, fleet: Fleet) -> bool:
    before, after = earlier.content, later.content
    if before is None or after is None or before is after:
        return before is after and earlier.name == later.name
    return before.address == after.address and after.address not in fleet.edited


def _may_select_an_edit(composite: Composite, fleet: Fleet) -> bool:
    """For a composite whose Composition is not at hand, or is one of several."""
    try:
        names = candidates(composite, fleet.before) + candidates(composite, fleet.after)
        contents = [fleet.after.compositions.get(name) for name in names] or [None]
    except UnreadableError:
        return bool(fleet.edited)
    return any(map(fleet.edits_composition, names)) or any(map(fleet.may_read_edits, contents))
