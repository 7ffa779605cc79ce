"""The result of planning some units, before redaction."""

from dataclasses import dataclass, field

from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.fleet import Owner, Rollout
from diffs.model.values import Object


@dataclass(slots=True)
class Findings:
    """Holds secrets in clear: never show it, and store it only encrypted. It can be pickled."""

    changes: list[Change] = field(default_factory=list)
    rollouts: list[Rollout] = field(default_factory=list)
    owners: list[Owner] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # What changed outside Terraform since its last run. An apply does none of it.
    drift: list[Change] = field(default_factory=list)
    # Values to scrub wherever they appear, also inside longer text and as base64.
    secrets: set[str] = field(default_factory=set, repr=False)
    # Where this part starts among the units, so that parts can be joined in any order.
    first_unit: int = 0
    # Derived objects that stay as they are. They are not shown, but copies of their secrets may be.
    unchanged: list[Object] = field(default_factory=list, repr=False)

    def extend(self, other: "Findings") -> None:
        self.changes += other.changes
        self.rollouts += other.rollouts
        self.owners += other.owners
        self.diagnostics += other.diagnostics
        self.drift += other.drift
        self.secrets |= other.secrets
        self.unchanged += other.unchanged
