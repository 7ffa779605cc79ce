"""Match paths as Go's `path.Match` and the doublestar library do, without backtracking."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final

from diffs.model.errors import LimitError

_CHARACTER: Final = r"(?:\\.|[^\\\]-])"
_RANGE: Final = re.compile(rf"({_CHARACTER})(?:-({_CHARACTER}))?", re.DOTALL)
_TOKEN: Final = re.compile(
    rf"(\*+)|(\?)|\[(\^?+)((?:{_CHARACTER}(?:-{_CHARACTER})?+)++)\]|(\\.|[^\\\[])", re.DOTALL
)
_CHOICE: Final = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MOST_CHOICES: Final = 256
_NOTHING: Final = re.compile(r"(?!)")


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[]")


@lru_cache(maxsize=4096)
def compile_glob(pattern: str) -> re.Pattern[str]:
    """Translate a pattern for `fullmatch`. `*` matches slashes too, and a bad pattern nothing."""
    chunks, position = [""], 0
    while position < len(pattern):
        if not (token := _TOKEN.match(pattern, position)):
            return _NOTHING
        star, any_one, negated, ranges, literal = token.groups()
        if star:
            chunks.append("")
        elif ranges:
            chunks[-1] += _character_class(ranges, bool(negated))
        else:
            chunks[-1] += "." if any_one else re.escape(literal[-1])
        position = token.end()
    middle = "".join(f"(?>.*?{chunk})" for chunk in chunks[1:-1])
    return re.compile(chunks[0] + middle + (f".*{chunks[-1]}" if chunks[1:] else ""), re.DOTALL)


def _character_class(ranges: str, is_negated: bool) -> str:
    bounds = ((low[-1], (high or low)[-1]) for low, high in _RANGE.findall(ranges))
    inside = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in bounds if low <= high)
    if not inside:
        return "." if is_negated else _NOTHING.pattern
    return f"[{'^' * is_negated}{inside}]"


def matches(pattern: str, name: str) -> bool:
    return compile_glob(pattern).fullmatch(name) is not None


def matches_path(pattern: str, path: str) -> bool:
    """Match a whole path. `**` stands for any number of folders, and `{a,b}` for a choice."""
    names = path.split("/")
    return any(_matches_steps(choice.split("/"), names) for choice in _choices(pattern))


@lru_cache(maxsize=256)
def _choices(pattern: str) -> list[str]:
    done, waiting, made = [], [pattern.replace("[!", "[^")], 0
    while waiting:
        text = waiting.pop()
        if not (choice := _CHOICE.search(text)):
            done.append(text)
            continue
        options = choice[1].split(",")
        if (made := made + len(options)) > _MOST_CHOICES:
            raise LimitError(f"a pattern has more than {_MOST_CHOICES} alternatives")
        waiting += (text[: choice.start()] + one + text[choice.end() :] for one in options)
    return done


def _matches_steps(steps: Sequence[str], names: Sequence[str]) -> bool:
    def after(step: str, starts: set[int]) -> Iterator[int]:
        if step == "**":
            return iter(range(min(starts), len(names) + 1))
        return (n + 1 for n in starts if n < len(names) and matches(step, names[n]))

    reached = {0}
    for step in steps:
        if not (reached := set(after(step, reached))):
            return False
    return len(names) in reached
