"""The order in which a reviewer meets the changes."""

from collections.abc import Hashable
from typing import Final, NamedTuple

from diffs.model.change import Action, Change, FieldChange
from diffs.model.plan import Plan
from diffs.model.values import ABSENT, RANDOM_SUFFIX, canonical

WORST_FIRST: Final[tuple[Action, ...]] = (
    "rejected", "delete", "replace", "update", "forget", "create", "read", "unchanged",
)  # fmt: skip


class Tiers(NamedTuple):
    distinct: list[Change]
    lookalikes: list[Change]  # Each makes the very edits of a distinct one.
    ignored: list[Change]
    unchanged: list[Change]


def tiers(plan: Plan) -> Tiers:
    found, seen = Tiers([], [], [], []), set()
    for change in sorted(plan.changes, key=_gravity):
        if not change.is_notable:
            found.unchanged.append(change)
        elif change.ignored:
            found.ignored.append(change)
        elif (edits := _edits(change)) in seen:
            found.lookalikes.append(change)
        else:
            seen.add(edits)
            found.distinct.append(change)
    return found


def _gravity(change: Change) -> tuple[bool, int]:
    """Refusals and deletions, then what was submitted, then what follows from it."""
    follows = change.origin.owner is not None and change.action not in ("rejected", "delete")
    return follows, WORST_FIRST.index(change.action)


def _edits(change: Change) -> Hashable:
    has_more_to_say = change.error or change.conflicts or change.details.keys() - {"previous_name"}
    if has_more_to_say or not change.fields:
        return change.address
    return change.kind, change.action, tuple(map(_edit, change.fields))


def _edit(field: FieldChange) -> Hashable:
    if isinstance(field.after, str) and field.after.endswith(f"-{RANDOM_SUFFIX}"):
        return field.path  # A made-up name, which differs from one object to the next.
    return field.path, field.op, *(v is ABSENT or canonical(v) for v in (field.before, field.after))
