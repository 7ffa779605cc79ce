"""What differs between two plans: two revisions, or an approved plan and a fresh one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Final

from diffs.compare.fields import field_changes
from diffs.model.change import Action, Change
from diffs.model.paths import Path
from diffs.model.values import Object, canonical, same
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


@dataclass(frozen=True)
class Difference:
    """`change` holds what to draw, with the earlier plan on the left and the later on the right."""

    address: str
    sentence: str
    change: Change | None = None

    def to_json(self) -> Object:
        change = self.change and change_to_json(self.change)
        return {"address": self.address, "sentence": self.sentence, "change": change}

    @classmethod
    def from_json(cls, stored: Object) -> "Difference":
        change = stored["change"] and change_from_json(stored["change"])
        return cls(stored["address"], stored["sentence"], change)


def differences(earlier: Iterable[Change], later: Iterable[Change]) -> Iterator[Difference]:
    """What changes the effect comes first."""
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
            minor += _around_the_same_edit(previous, new)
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
    result, start = _drawn(new, old.after, new.after), _drawn(new, old.before, new.before)
    if result:
        yield Difference(new.address, f"{lead}The earlier result, against the later:", result)
    if start and not (result and _paths(start) <= _paths(result)):
        sentence = f"{lead}It has changed since the earlier plan was made:"
        yield Difference(new.address, sentence, start)
    if not (result or start):
        sentence = lead.strip() or "Its conflicts or errors differ."
        yield Difference(new.address, sentence, None if new.action == "unchanged" else new)


def _around_the_same_edit(old: Change, new: Change) -> Iterator[Difference]:
    if drawn := _drawn(new, old.after or old.before, new.after or new.before):
        yield Difference(
            new.address, "The edit is the same, but the fields around it are not:", drawn
        )


def _drawn(change: Change, left: Object | None, right: Object | None) -> Change | None:
    if left is None or right is None or same(left, right):
        return None
    fields = field_changes(left, right)
    return replace(change, before=left, after=right, fields=fields, patch=None, ignored=False)


def _paths(change: Change) -> set[Path]:
    return {field.path for field in change.fields}
