"""Group the changes that make the same edit, and order them for review. Every format uses this."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, NamedTuple

from diffs.model.change import Action, Change, FieldChange
from diffs.model.plan import Plan
from diffs.model.scopes import without_scope
from diffs.model.values import ABSENT, RANDOM_SUFFIX, canonical

WORST_FIRST: Final[tuple[Action, ...]] = (
    "rejected", "delete", "replace", "update", "forget", "create", "read", "unchanged",
)  # fmt: skip
GRAVE: Final[tuple[Action, ...]] = ("rejected", "delete")


@dataclass
class Edit:
    """One edit, and every change that makes it. A report draws the diff of the first change."""

    changes: list[Change]
    # Copies of its objects, in other scopes, that change differently or stay unchanged.
    odd_ones: list[Change] = field(default_factory=list)

    @property
    def first(self) -> Change:
        return self.changes[0]

    @cached_property
    def scopes(self) -> tuple[str, ...]:
        """Empty unless the plan has several scopes."""
        return tuple(sorted({change.scope for change in self.changes if change.scope}))

    @cached_property
    def objects(self) -> dict[str, list[Change]]:
        """Map each object's address, without a scope, to its change in each scope."""
        found: dict[str, list[Change]] = {}
        for change in self.changes:
            found.setdefault(_object_of(change), []).append(change)
        return found


class Grouping(NamedTuple):
    edits: list[Edit]
    ignored: list[Change]
    unchanged: list[Change]

    @property
    def lookalikes(self) -> list[Change]:
        """The changes that only repeat the first change of their edit."""
        return [change for edit in self.edits for change in edit.changes[1:]]

    @property
    def review_order(self) -> list[Change]:
        firsts = (edit.first for edit in self.edits)
        return [*firsts, *self.lookalikes, *self.ignored, *self.unchanged]


def group_changes(plan: Plan) -> Grouping:
    alike: dict[Hashable, list[Change]] = {}
    ignored, unchanged = [], []
    for change in sorted(plan.changes, key=_gravity):
        if not change.is_notable:
            unchanged.append(change)
        elif change.ignored:
            ignored.append(change)
        else:
            alike.setdefault(_signature(change), []).append(change)
    edits = list(map(Edit, alike.values()))
    if any(edit.scopes for edit in edits):
        _find_odd_ones(edits, plan)
        edits = _by_scope(edits)
    return Grouping(edits, ignored, unchanged)


def _gravity(change: Change) -> tuple[bool, int]:
    """Sort rejections and deletions first, then submitted objects, then predicted objects."""
    is_predicted = change.origin.owner is not None and change.action not in GRAVE
    return is_predicted, WORST_FIRST.index(change.action)


def _by_scope(edits: list[Edit]) -> list[Edit]:
    """Bring together the edits of the same scopes. Scopes that lose something come first."""
    grave = {edit.scopes for edit in edits if edit.first.action in GRAVE}
    return sorted(edits, key=lambda e: (e.scopes not in grave, -len(e.scopes), e.scopes))


def _find_odd_ones(edits: list[Edit], plan: Plan) -> None:
    copies = Edit(list(plan.changes)).objects
    for edit in edits:
        for address, sharing in edit.objects.items():
            if len(sharing) > 1:
                scopes = {change.scope for change in sharing}
                edit.odd_ones += (copy for copy in copies[address] if copy.scope not in scopes)


def _object_of(change: Change) -> str:
    return without_scope(change.scope, change.address)


def _signature(change: Change) -> Hashable:
    """Make a key that is equal for changes that differ only in their object and their scope."""
    subject: Hashable = change.kind
    if not change.fields:
        if change.scope is None:
            return change.address
        subject = _object_of(change), canonical([change.before, change.after])
    elif change.action == "rejected":
        subject = _object_of(change)
    elif all(changed.is_label_or_annotation for changed in change.fields):
        subject = None
    fields = tuple(map(_field_signature, change.fields))
    is_unknown = change.fidelity == "unknown"
    rest = is_unknown, change.error, change.conflicts, _details_signature(change)
    return subject, change.action, fields, rest


def _field_signature(changed: FieldChange) -> Hashable:
    if isinstance(changed.after, str) and changed.after.endswith(f"-{RANDOM_SUFFIX}"):
        return changed.path  # A generated name, which differs from one object to the next.
    values = (value is ABSENT or canonical(value) for value in (changed.before, changed.after))
    return changed.path, changed.op, changed.ignored, changed.hides_change, *values


def _details_signature(change: Change) -> Hashable:
    details = {k: v for k, v in change.details.items() if k not in ("previous_name", "restarts")}
    restarts = (without_scope(change.scope, a) for a in change.details.get("restarts", ()))
    return canonical(details), *restarts
