"""Define the two shapes of rule: one that reads a whole plan, and one that reads one change."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.plan import Plan
from diffs.model.resource import group_of
from diffs.model.review import Level, Risk
from diffs.model.scopes import name_scopes, without_scope


class Rule(Protocol):
    """Reads the redacted plan. A rule that relates changes must do so within one scope."""

    def check(self, plan: Plan) -> Iterable[Risk | Diagnostic]: ...


class Sentence(NamedTuple):
    """The words before and after the name of the object, or objects, that a risk is about."""

    opening: str
    ending: str = ""
    # A part of the path or value of the field whose line is cited. "" cites the object's own line.
    cites: str | None = None


class ChangeRule(NamedTuple):
    name: str
    level: Level
    check: Callable[[Change], Sentence | None]
    # Skip a change that an earlier rule has reported.
    only_if_unmentioned: bool = False
    # Skip a Flux or Argo CD object whose own objects are in the plan, and speak for themselves.
    only_if_not_followed: bool = False
    # Skip a deletion that is only a root's change of name.
    only_if_not_moved: bool = False


def is_a(change: Change, group: str, *kinds: str) -> bool:
    return change.kind in kinds and group_of(change.api_version or "?/") == group


def moved_with_their_root(plan: Plan) -> set[str]:
    """List the deletions in a removed scope whose object another scope creates."""
    states = {scope.name: scope.state for scope in plan.scopes}
    if "deleted" not in states.values():
        return set()
    local = [
        (c, states.get(c.scope or ""), without_scope(c.scope, c.address)) for c in plan.changes
    ]
    created = {address for c, _, address in local if c.action == "create"}
    return {c.address for c, state, address in local if state == "deleted" and address in created}


def located(message: str, scopes: Iterable[str | None]) -> str:
    """Start the message with the scopes that it holds for, if the plan has several scopes."""
    where = name_scopes(scopes)
    return f"In {where}: {message[:1].lower()}{message[1:]}" if where else message
