"""Record the steps and the result of an apply. No field holds a secret."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from diffs.model.plan import Plan

StepAction: TypeAlias = Literal["create", "update", "replace", "delete", "forget"]
# failed: surely not written. partial: written, but what had to follow was not done.
# unknown: sent, and no answer came. skipped: not ours to write; the message says why.
StepState: TypeAlias = Literal[
    "pending", "started", "written", "failed", "partial", "unknown", "skipped"
]
# partial: a deleted object has not gone, or the input has a Terraform plan, which is not applied.
ApplyStatus: TypeAlias = Literal["done", "partial", "failed", "stale"]


@dataclass(frozen=True, slots=True)
class Step:
    position: int
    address: str
    action: StepAction
    state: StepState = "pending"
    message: str = ""


# Must have stored the step by the time it returns. If it raises, nothing more is written.
Journal: TypeAlias = Callable[[Step], None]


@dataclass(frozen=True, slots=True)
class Check:
    """Whether an object, read back, is what the plan showed. None if that cannot be told."""

    address: str
    matches: bool | None
    message: str = ""


@dataclass(frozen=True, slots=True)
class ApplyResult:
    """`plan` is the one made just before writing."""

    status: ApplyStatus
    message: str
    plan: Plan
    steps: tuple[Step, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def has_stopped(self) -> bool:
        """Whether the apply ended before all of its own writes and deletions were complete."""
        is_complete = all(step.state in ("written", "skipped") for step in self.steps)
        return self.status in ("failed", "stale") or not is_complete

    @property
    def matches(self) -> bool | None:
        """Whether the cluster is now as planned. None after a stop, or if a check cannot tell."""
        verdicts = {check.matches for check in self.checks}
        if False in verdicts:
            return False
        return None if None in verdicts or self.has_stopped else True
