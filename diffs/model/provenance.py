"""Where an object came from, and why a field has its value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from diffs.model.errors import place
from diffs.model.paths import Path
from diffs.model.values import Json

Producer: TypeAlias = Literal["input", "cluster-api", "crossplane", "terraform"]


@dataclass(frozen=True, slots=True)
class Origin:
    """Who made an object, and where it is written."""

    by: Producer = "input"
    file: str | None = None
    line: int | None = None
    owner: str | None = None
    role: str | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """One link between a field and an edit. `source` is the field that the value was read from."""

    file: str | None = None
    line: int | None = None
    patch: str | None = None
    variable: str | None = None
    source: str | None = None
    # The file and line are those of the base revision: the edit removed what they held.
    old_version: bool = False

    def __str__(self) -> str:
        labelled = (("patch", self.patch), ("variable", self.variable), ("from", self.source))
        what = ", ".join(f"{label} {value}" for label, value in labelled if value)
        where = place(self.file, self.line)
        if self.old_version:
            where = f"{where} in the old version".lstrip()
        return f"{what} ({where})" if what and where else what or where


# Given a path of field names and indexes, says what set that field, most direct cause first.
# The path may go one step further than the object. Below a string, an index is a line of the
# string. Below a map or list, the step asks which patches removed that field or item. An explainer
# that cannot tell answers as it would without that step.
Explainer: TypeAlias = Callable[[Path], Sequence[Cause]]


class UnpatchedExplainer:
    """Marks an Explainer that only ever names lines of the object's own file."""

    __slots__ = ()


def in_old_version(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """Mark causes that were looked up in the base revision."""
    return tuple(replace(cause, old_version=True) for cause in causes)


def first_changed_line(before: Json, after: Json) -> int | None:
    """Find the index of the first line of `after` that differs. None unless both are strings."""
    if not (isinstance(before, str) and isinstance(after, str) and "\n" in after):
        return None
    old, new = before.split("\n"), after.removesuffix("\n").split("\n")
    changed = (i for i, line in enumerate(new) if old[i : i + 1] != [line])
    return next(changed, len(new) - 1)
