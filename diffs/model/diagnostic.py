"""Things a reviewer should be told. An error blocks the plan."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

from diffs.model.resource import Resource

Severity: TypeAlias = Literal["error", "warning", "note"]

# An error whose code starts with this marks a part that could not be predicted. A reviewer may
# accept those, but no other error.
UNKNOWN_PREFIX: Final = "unknown-"
# An edit that will change nothing.
NO_EFFECT: Final = "no-effect"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error, warning or note. docs/diagnostics.md lists the codes."""

    severity: Severity
    code: str
    message: str
    address: str | None = None
    file: str | None = None
    line: int | None = None

    @classmethod
    def about(cls, resource: Resource, severity: Severity, code: str, message: str) -> "Diagnostic":
        origin = resource.origin
        return cls(severity, code, message, str(resource.address), origin.file, origin.line)

    @property
    def is_unknown(self) -> bool:
        return self.severity == "error" and self.code.startswith(UNKNOWN_PREFIX)


@dataclass(frozen=True, slots=True)
class EditDiagnostic(Diagnostic):
    """A build's remark on an entry of a file, which matters only if the edit touched the entry."""

    # A digest of the entry. It stays the same when the entry moves.
    entry: str = ""


def caused_by_edit(
    desired: Sequence[Diagnostic], base: Sequence[Diagnostic]
) -> Iterator[Diagnostic]:
    """Yield a build's diagnostics for the plan, without those on entries that the base has too."""
    now, before = (
        Counter(found.entry for found in side if isinstance(found, EditDiagnostic))
        for side in (desired, base)
    )
    for found in desired:
        if not isinstance(found, EditDiagnostic):
            yield found
        elif now[found.entry] > before[found.entry]:
            yield Diagnostic(
                found.severity, found.code, found.message, found.address, found.file, found.line
            )
