"""A risk rule looks at one change, and says what is risky about it."""

from collections.abc import Callable
from typing import NamedTuple

from diffs.model.change import Change
from diffs.model.resource import group_of
from diffs.model.review import Level


class Sentence(NamedTuple):
    """The words around the name of one object, or of many that share the risk."""

    opening: str
    ending: str = ""


class Rule(NamedTuple):
    name: str
    level: Level
    check: Callable[[Change], Sentence | None]
    only_if_unmentioned: bool = False


def is_a(change: Change, group: str, *kinds: str) -> bool:
    return change.kind in kinds and group_of(change.api_version or "?/") == group
