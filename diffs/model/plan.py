"""The finished plan: redacted, ordered, and never changed again."""

from collections import Counter
from dataclasses import dataclass

from diffs.model.baseline import BaselineKind
from diffs.model.change import ACTIONS, Action, Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.fleet import Owner, Rollout
from diffs.model.review import ImageChange, Repeat, Risk
from diffs.model.scopes import Scope


@dataclass(frozen=True, slots=True)
class Basis:
    """How the plan was made."""

    baseline: BaselineKind = "none"
    strategy: str = "server-side"
    field_manager: str = "topoplan"
    force_conflicts: bool = False


@dataclass(frozen=True)
class Plan:
    basis: Basis
    changes: tuple[Change, ...] = ()
    rollouts: tuple[Rollout, ...] = ()
    owners: tuple[Owner, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    drift: tuple[Change, ...] = ()
    # The plan in one sentence.
    headline: str = ""
    risks: tuple[Risk, ...] = ()
    repeats: tuple[Repeat, ...] = ()
    images: tuple[ImageChange, ...] = ()
    # Empty for plain manifests, which need no build.
    scopes: tuple[Scope, ...] = ()
    # The files that differ from the base and reached no object.
    unread: tuple[str, ...] = ()

    @property
    def has_changes(self) -> bool:
        """False only when the plan is sure that nothing would happen and nothing was refused."""
        return (
            bool(self.rollouts) or self.blocked or any(change.is_notable for change in self.changes)
        )

    @property
    def has_spec_changes(self) -> bool:
        return any(change.has_spec_changes for change in self.changes)

    @property
    def has_unknowns(self) -> bool:
        """Whether some part could not be predicted."""
        return any(diagnostic.is_unknown for diagnostic in self.diagnostics)

    @property
    def has_errors(self) -> bool:
        """Whether something other than an unpredicted part blocks the plan."""
        return any(d.severity == "error" and not d.is_unknown for d in self.diagnostics) or any(
            change.action == "rejected" for change in self.changes
        )

    @property
    def blocked(self) -> bool:
        return self.has_errors or self.has_unknowns

    @property
    def summary(self) -> dict[Action, int]:
        counts = Counter(change.action for change in self.changes)
        return {action: counts[action] for action in ACTIONS}
