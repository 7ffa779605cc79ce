"""What differs between two plans: two revisions, or an approved plan and a fresh one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Final

from diffs.compare.fields import field_changes
from diffs.model.change import Change
from diffs.model.values import Object, same
from diffs.report.document import change_from_json, change_to_json

MOST_SHOWN: Final = 100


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
    """Hidden values look alike whatever they are, so objects that hold one come last."""
    old = {change.address: change for change in earlier}
    unsure = []
    for new in later:
        previous = old.pop(new.address, None)
        if previous is None:
            if new.action != "unchanged":
                yield Difference(new.address, f"Not in the earlier plan; now {new.action}.", new)
        elif difference := _between(previous, new):
            yield difference
        elif new.sensitive and new.action != "unchanged":
            unsure.append(Difference(new.address, "Holds hidden values, which may differ."))
    for gone in old.values():
        if gone.action != "unchanged":
            yield Difference(gone.address, f"Was {gone.action}; no longer in the plan.")
    yield from unsure


def _between(old: Change, new: Change) -> Difference | None:
    if old.action != new.action:
        sentence = f"Was {old.action}; now {new.action}."
        if old.after is not None and new.after is not None and not same(old.after, new.after):
            return Difference(new.address, sentence, _drawn(new, old.after, new.after))
        return Difference(new.address, sentence, None if new.action == "unchanged" else new)
    if (
        not same(old.before, new.before)
        and old.before
        and new.before
        and same(old.after, new.after)
    ):
        sentence = "The result is the same, but the object that it starts from has changed."
        return Difference(new.address, sentence, _drawn(new, old.before, new.before))
    if not same(old.after, new.after) and old.after and new.after:
        return Difference(new.address, "The result differs.", _drawn(new, old.after, new.after))
    if (old.conflicts, old.error) != (new.conflicts, new.error):
        return Difference(new.address, "Its conflicts or errors differ.", new)
    return None


def _drawn(change: Change, left: Object, right: Object) -> Change:
    return replace(change, before=left, after=right, fields=field_changes(left, right), patch=None)
