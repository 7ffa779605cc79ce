"""Define the finished plan, which is redacted and ordered, and never changes again."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from diffs.model.baseline import BaselineKind
from diffs.model.change import ACTIONS, Action, Change
from diffs.model.consequence import Consequence
from diffs.model.diagnostic import Diagnostic
from diffs.model.fleet import Owner, Rollout
from diffs.model.review import ImageChange, Repeat, Risk, RuleResult
from diffs.model.scopes import Scope, find_scope
from diffs.model.sources import RemoteSource


@dataclass(frozen=True, slots=True)
class Basis:
    """The baseline and the options that the plan was made with."""

    baseline: BaselineKind = "none"
    strategy: str = "server-side"
    field_manager: str = "topoplan"
    force_conflicts: bool = False


@dataclass(frozen=True)
class Plan:
    """The finished, redacted result. docs/plan-format.md explains each field."""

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
    # What the team's own rules say. Each result has diagnostics too.
    rules: tuple[RuleResult, ...] = ()
    sources: tuple[RemoteSource, ...] = ()
    # What the edit does to other objects. Each is among the risks too.
    consequences: tuple[Consequence, ...] = ()

    @property
    def has_changes(self) -> bool:
        """Return False only if no object would change and nothing blocks the plan."""
        return (
            bool(self.rollouts) or self.blocked or any(change.is_notable for change in self.changes)
        )

    @property
    def has_spec_changes(self) -> bool:
        return any(change.has_spec_changes for change in self.changes)

    @property
    def has_unknowns(self) -> bool:
        """Tell whether some part could not be predicted."""
        return any(diagnostic.is_unknown for diagnostic in self.diagnostics)

    @property
    def has_errors(self) -> bool:
        """Tell whether something other than an unpredicted part blocks the plan."""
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

    @cached_property
    def touched_scopes(self) -> tuple[Scope, ...]:
        """The scopes that failed to build, or have a change or an error. Empty for one scope."""
        if not self._scope_names:
            return ()
        touched = {change.scope for change in self.changes if change.is_notable}
        touched |= {self.scope_of(rollout.address) for rollout in self.rollouts}
        touched |= {self.scope_of(d.address) for d in self.diagnostics if d.severity == "error"}
        return tuple(s for s in self.scopes if s.name in touched or s.state == "failed")

    def scope_of(self, address: str | None) -> str | None:
        """Find the scope of any address in the plan. It is None unless there are several."""
        return find_scope(self._scope_names, address or "")

    def cluster_key(self, of: Owner | Rollout) -> tuple[str | None, str | None, str]:
        """Identify a Cluster, or the Cluster of a rollout, across scopes and namespaces."""
        name = of.name if isinstance(of, Owner) else of.cluster
        return self.scope_of(of.address), of.namespace, name

    @cached_property
    def _scope_names(self) -> frozenset[str]:
        return frozenset(scope.name for scope in self.scopes if len(self.scopes) > 1)
