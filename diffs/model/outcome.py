"""Describe the result of applying one object, as a PatchHelper predicts it."""

from dataclasses import dataclass
from typing import NamedTuple

from diffs.model.change import Conflict, Fidelity
from diffs.model.diagnostic import Severity
from diffs.model.values import ABSENT, Object, same

_NOT_CONTENT = frozenset({"apiVersion", "kind", "metadata", "status"})


class Notice(NamedTuple):
    """A diagnostic that does not know its object yet."""

    severity: Severity
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Outcome:
    """Both sides are without server fields; None means that the object does not exist.

    With an `error` the object is rejected, and `after` shows the attempted edit.
    """

    before: Object | None
    after: Object | None
    fidelity: Fidelity
    conflicts: tuple[Conflict, ...] = ()
    error: str | None = None
    notices: tuple[Notice, ...] = ()
    # The stored object is deleted, and `after` is then created under the same name.
    recreates: bool = False

    def changed_keys(self) -> set[str]:
        """The top-level keys that would differ. A rejected apply changes none."""
        if self.error is not None:
            return set()
        before, after = self.before or {}, self.after or {}
        return {
            key
            for key in before.keys() | after.keys()
            if not same(before.get(key, ABSENT), after.get(key, ABSENT))
        }

    def flags(self) -> tuple[bool, bool, bool]:
        """HasChanges, HasSpecChanges and HasContentChanges."""
        if self.before is self.after and not self.recreates:
            return False, False, False
        keys = self.changed_keys()
        is_recreated = self.recreates and self.error is None
        return bool(keys) or is_recreated, "spec" in keys, not keys <= _NOT_CONTENT
