"""Work out which fields Helm, Flux or Argo CD treats as its own although others wrote them."""

from collections.abc import Iterator
from typing import NamedTuple

from diffs.merge.fields.compare import compare
from diffs.merge.fields.managed import APPLY, UPDATE, Owner, entries_of, wrote_by
from diffs.merge.fields.sets import FieldSet, outermost
from diffs.merge.fields.shape import Shape
from diffs.merge.helper import PatchOptions, Takeover
from diffs.merge.managers import last_applied, owns_annotation
from diffs.merge.no_effect import listing
from diffs.merge.ownership import owned_fields
from diffs.model.outcome import Notice
from diffs.model.resource import without_server_fields
from diffs.model.values import Object


class Inheritance(NamedTuple):
    """`owners` are the entries that remain, and `fields` what the applier takes from the rest."""

    owners: list[Owner]
    fields: FieldSet
    # The entries of other managers that are taken over by name.
    taken: list[Owner]

    def losses(self, before: Object, after: Object, shape: Shape) -> Iterator[Notice]:
        removed = compare(before, after, shape).removed if self.taken else set()
        for owner in self.taken:
            if paths := outermost(removed & owner.fields):
                message = (
                    f"The apply takes over the fields of {owner.manager}, and so removes "
                    f"{listing(paths)}, which the manifest does not have."
                )
                yield Notice("warning", "fields-taken-over", message)


def differs_from_plain_apply(stored: Object, options: PatchOptions) -> bool:
    """Tell whether a server-side apply of the manifest alone would give another result."""
    takeover = options.takeover
    if takeover is None:
        return False
    return (takeover.client_side or takeover.everything) or any(
        _is_taken(entry, options.field_manager, takeover) or owns_annotation(entry, UPDATE)
        for entry in entries_of(stored)
    )


def inherit(
    owners: list[Owner], stored: Object, intent: Object, shape: Shape, options: PatchOptions
) -> Inheritance:
    takeover, manager = options.takeover, options.field_manager
    if takeover is not None and takeover.everything:
        return Inheritance([], owned_fields(without_server_fields(stored), shape), [])
    if takeover is None or not entries_of(stored):
        return Inheritance(owners, set(), [])
    taken = [owner for owner in owners if _is_taken(owner.record, manager, takeover)]
    rest = [owner for owner in owners if not _is_taken(owner.record, manager, takeover)]
    foreign = [owner for owner in taken if owner.manager != manager]
    manifests = _earlier_manifests(stored, options) if takeover.client_side else []
    if not manifests:
        return Inheritance(rest, set().union(*(owner.fields for owner in taken)), foreign)
    fields: FieldSet = set().union(*(owned_fields(manifest, shape) for manifest in manifests))
    dropped = fields - owned_fields(intent, shape)
    rest = [o if o.is_applier(manager) else Owner(o.record, o.fields - dropped) for o in rest]
    return Inheritance(rest, fields, foreign)


def _earlier_manifests(stored: Object, options: PatchOptions) -> list[Object]:
    """Helm keeps no last-applied annotation, so one that kubectl left is not its manifest."""
    own = (entry for entry in entries_of(stored) if entry.get("manager") == options.field_manager)
    recorded = last_applied(stored) if any(owns_annotation(e, UPDATE) for e in own) else None
    return [without_server_fields(found) for found in (options.previous, recorded) if found]


def _is_taken(entry: Object, manager: str, takeover: Takeover) -> bool:
    name = str(entry.get("manager"))
    if name == manager:
        return wrote_by(entry, UPDATE)
    is_whole_object = wrote_by(entry, UPDATE) or wrote_by(entry, APPLY)
    return is_whole_object and name.startswith(takeover.managers)
