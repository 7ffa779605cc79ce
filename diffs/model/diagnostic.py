"""Things a reviewer should be told. An error blocks the plan."""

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
