"""Compares the changes of two plans: two revisions, or an approved plan and a fresh one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Final, Literal, TypeAlias

from diffs.compare.fields import field_changes
from diffs.model.change import Action, Change
from diffs.model.values import ABSENT, Json, Object, canonical, same
from diffs.report.document import change_from_json, change_to_json

MOST_SHOWN: Final = 100
_DONE: Final[dict[Action, str]] = {
    "create": "created",
    "update": "updated",
    "replace": "replaced",
    "delete": "deleted",
    "unchanged": "left as it is",
    "rejected": "rejected",
    "read": "read",
    "forget": "forgotten",
}

# What a difference is about. Only the diff of an `edit` is something that the later plan would do.
Kind: TypeAlias = Literal["edit", "result", "drift", "option", "diagnostic"]
_HEADINGS: Final = {
    "result": ("Result of the earlier plan", "Result of the later plan"),
    "drift": ("As the earlier plan found it", "As the later plan found it"),
}


@dataclass(frozen=True)
class Difference:
    """Describes one difference. `address` is empty if it is about the plan as a whole."""

    address: str
    sentence: str
    # The diff to draw. Unless it is an edit, the earlier plan is `before` and the later `after`.
    change: Change | None = None
    kind: Kind = "edit"

    @property
    def headings(self) -> tuple[str, str] | None:
        return _HEADINGS.get(self.kind)

    def to_json(self) -> Object:
        return vars(self) | {"change": self.change and change_to_json(self.change)}

    @classmethod
    def from_json(cls, stored: Object) -> "Difference":
        change = stored["change"] and change_from_json(stored["change"])
        return cls(stored["address"], stored["sentence"], change, stored.get("kind", "edit"))


def differences(earlier: Iterable[Change], later: Iterable[Change]) -> Iterator[Difference]:
    """Yield the differences, starting with those that change what the plan would do."""
    old = {change.address: change for change in earlier}
    minor: list[Difference] = []
    for new in later:
        previous = old.pop(new.address, None)
        if previous is None:
            if new.action != "unchanged":
                sentence = f"It is new to the plan, and would be {_DONE[new.action]}."
                yield Difference(new.address, sentence, new)
            continue
        if _effect(previous) == _effect(new):
            around = "The edit is the same, but the fields around it are not:"
            minor += _result_and_drift(previous, new, "", around)
        else:
            yield from _between(previous, new)
        # Hidden values look alike whatever they are.
        if new.sensitive and new.action != "unchanged":
            minor.append(Difference(new.address, "It holds hidden values, which may differ."))
    for gone in old.values():
        if gone.action != "unchanged":
            sentence = f"It was to be {_DONE[gone.action]}, and is no longer in the plan."
            yield Difference(gone.address, sentence)
    yield from minor


def _effect(change: Change) -> bytes:
    shown = change_to_json(change)
    edits = [[f.get(key) for key in ("path", "op", "before", "after")] for f in shown["fields"]]
    created = change.after if change.before is None else None
    return canonical([change.action, edits, created, shown["conflicts"], change.error])


def _between(old: Change, new: Change) -> Iterator[Difference]:
    lead = ""
    if old.action != new.action:
        lead = f"It was to be {_DONE[old.action]}, and would now be {_DONE[new.action]}. "
    found = list(_result_and_drift(old, new, lead, "The result is not the same:"))
    yield from found
    if not found:
        sentence = lead.strip() or "Its conflicts or errors differ."
        yield Difference(new.address, sentence, None if new.action == "unchanged" else new)


def _result_and_drift(old: Change, new: Change, lead: str, sentence: str) -> Iterator[Difference]:
    """Tell apart what the later plan asks for and what changed under it in the baseline."""
    earlier_result = _with_drift(old.before, old.after, new.before, new.after)
    if result := _drawn(new, earlier_result, new.after):
        yield Difference(new.address, lead + sentence, result, "result")
    if drift := _drawn(new, old.before, new.before):
        said = "It has changed since the earlier plan was made. Neither plan makes this change:"
        yield Difference(new.address, said if result else lead + said, drift, "drift")


def _with_drift(old_before: Json, old_after: Json, new_before: Json, new_after: Json) -> Json:
    """Return the earlier result, with the later values of the fields that neither plan edits."""
    if same(old_before, old_after) and same(new_before, new_after):
        return new_after
    sides = old_before, old_after, new_before, new_after
    if all(isinstance(side, dict) for side in sides):
        keys = old_after | new_after
        merged = {key: _with_drift(*(side.get(key, ABSENT) for side in sides)) for key in keys}
        return {key: value for key, value in merged.items() if value is not ABSENT}
    if all(isinstance(side, list) for side in sides):
        items = [_with_drift(*values) for values in zip_longest(*sides, fillvalue=ABSENT)]
        return [item for item in items if item is not ABSENT]
    return old_after


def _drawn(change: Change, left: Object | None, right: Object | None) -> Change | None:
    if left is None or right is None or same(left, right):
        return None
    fields = field_changes(left, right)
    return replace(change, before=left, after=right, fields=fields, patch=None, ignored=False)
