"""Tell which of the server's objections may be owed to a guess for an unknown value."""

from collections.abc import Iterable
from typing import Final

from diffs.merge.problem import UNDECLARED, Problem
from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path

# These hold whatever the value is: a guess equals the stored value wherever there is one.
_CERTAIN: Final = lazy(f"immutable|are forbidden|may not change|^{UNDECLARED}")
# A guessed name matches no other name, or by chance the same as another.
_ABOUT_NAMES: Final = lazy(r"^(Not found|Duplicate value)")
_DECIDING_FIELDS: Final = frozenset({"type", "kind", "clusterIP"})
_WORD: Final = lazy(r"[\w.-]*\w")


def certain_problems(problems: Iterable[Problem], guessed: tuple[Path, ...]) -> list[Problem]:
    fields = {_fields(path) for path in guessed}
    return [p for p in problems if not any(_may_follow_from(p, path) for path in fields)]


def _may_follow_from(problem: Problem, guessed: tuple[str, ...]) -> bool:
    if _CERTAIN.search(problem.message):
        return False
    at = _fields(problem.path)
    if at[: len(guessed)] == guessed[: len(at)]:
        return True
    if guessed[-1].lower().endswith("name") and _ABOUT_NAMES.match(problem.message):
        return True
    # A rule that relates two fields is reported at one of them, and often names the other. The
    # fields directly under spec have little to do with each other, apart from a few.
    is_sibling = at[:-1] == guessed[:-1] and (len(at) > 2 or guessed[-1] in _DECIDING_FIELDS)
    words = _WORD.findall(problem.message.partition(": ")[2])
    return is_sibling or not set(words).isdisjoint(guessed[1:])


def _fields(path: Path) -> tuple[str, ...]:
    """Leave out list positions, which a merge may shift."""
    return tuple(step for step in path if isinstance(step, str))
