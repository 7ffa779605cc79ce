"""Where an object came from, and why a field has its value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from diffs.model.errors import place
from diffs.model.paths import Path

Producer: TypeAlias = Literal["input", "cluster-api", "crossplane", "terraform"]


@dataclass(frozen=True, slots=True)
class Origin:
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

    def __str__(self) -> str:
        labelled = (("patch", self.patch), ("variable", self.variable), ("from", self.source))
        what = ", ".join(f"{label} {value}" for label, value in labelled if value)
        where = place(self.file, self.line)
        return f"{what} ({where})" if what and where else what or where


# Given a path of field names and indexes, says what set that field, most direct cause first.
Explainer: TypeAlias = Callable[[Path], Sequence[Cause]]
