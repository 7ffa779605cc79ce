"""Decides whether a plan leaves all the inputs of one composite unchanged."""

from collections.abc import Set

from diffs.expand.crossplane.api.labels import PAUSED
from diffs.expand.crossplane.controller.composite import Composite, is_paused
from diffs.expand.crossplane.controller.selection import Selection, candidates
from diffs.expand.crossplane.planning.edits import Edits
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address
from diffs.model.values import Json, Object, as_map, dig, same


def inputs_unchanged(
    edits: Edits,
    old: Composite | None,
    new: Composite,
    selections: tuple[Selection | None, Selection | None],
    read: Set[Address] | None,
) -> bool:
    """Tells whether the composite, its Composition and all that the Composition reads are unedited.

    `read` holds the objects that the functions read on both sides. It is None unless both sides ran
    to the end.
    """
    if old is None or not same_settings(old.xr.body, new.xr.body):
        return False
    earlier, later = selections
    if earlier is None or later is None:
        return earlier is later and not _may_select_an_edit(new, edits)
    if not _run_the_same(earlier, later, edits) or (
        later.content and edits.edited_files(later.content)
    ):
        return False
    if read is not None:
        return not any(map(edits.world.is_edited, read))
    return not edits.may_affect(later.content or edits.after.compositions.get(later.name))


def same_settings(old: Object, new: Object) -> bool:
    """Compares two versions of a claim or composite. Resuming is a change, but pausing is not."""

    def settings(body: Object) -> list[Json]:
        annotations = as_map(dig(body, "metadata", "annotations"))
        if is_paused(new):
            annotations = annotations | {PAUSED: "true"}
        return [body["apiVersion"], body.get("spec"), dig(body, "metadata", "labels"), annotations]

    return same(settings(old), settings(new))


def _run_the_same(earlier: Selection, later: Selection, edits: Edits) -> bool:
    before, after = earlier.content, later.content
    if before is None or after is None or before is after:
        return before is after and earlier.name == later.name
    return before.address == after.address and after.address not in edits.edited


def _may_select_an_edit(composite: Composite, edits: Edits) -> bool:
    """Decides for a composite whose Composition was not found, or is one of several candidates."""
    try:
        names = candidates(composite, edits.before) + candidates(composite, edits.after)
        contents = [edits.after.compositions.get(name) for name in names] or [None]
    except UnreadableError:
        return bool(edits.edited)
    return any(map(edits.changes_composition, names)) or any(map(edits.may_affect, contents))
