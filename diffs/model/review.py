"""Define the parts of a plan's summary: risks, repeated edits and image changes."""

from dataclasses import dataclass
from typing import Final, Literal, TypeAlias, get_args

from diffs.model.change import Op
from diffs.model.provenance import Cause
from diffs.model.values import Json
from diffs.model.wording import some_of

Level: TypeAlias = Literal["critical", "high", "medium", "low"]
LEVELS: Final[tuple[Level, ...]] = get_args(Level)
ANY_KIND: Final = "*"
# A rule's own action, or `failed`, or `undecided` for a denial that hangs on an unknown value.
RuleOutcome: TypeAlias = Literal["warn", "deny", "require", "waive", "failed", "undecided"]


@dataclass(frozen=True, slots=True)
class Risk:
    """One plain sentence, and the changes that it is about."""

    level: Level
    rule: str
    message: str
    addresses: tuple[str, ...]
    # The edited lines, if the rule can tell them from the rest of the change.
    because: tuple[Cause, ...] = ()

    @property
    def place(self) -> str:
        return some_of(list(dict.fromkeys(map(str, self.because))), 2)


@dataclass(frozen=True, slots=True)
class RuleResult:
    """What one of a team's rules says. It has no addresses if it is about the whole plan."""

    rule: str
    outcome: RuleOutcome
    message: str
    addresses: tuple[str, ...] = ()
    # Whose approval a `require` rule asks for, and from how many.
    group: str | None = None
    approvals: int | None = None


@dataclass(frozen=True, slots=True)
class Repeat:
    """One field edit that several objects share.

    `kind` is `ANY_KIND` for a label or annotation that changes on objects of several kinds.
    `exceptions` are the few objects that change the same field in another way.
    """

    kind: str
    path: str
    op: Op
    before: Json
    after: Json
    addresses: tuple[str, ...]
    exceptions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ImageChange:
    before: str | None
    after: str | None
    addresses: tuple[str, ...]
