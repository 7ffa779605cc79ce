"""Reads and writes field paths: `spec.tags[0]`, `metadata.labels[a.org/team]`, `rules[*].id`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from diffs.expand.crossplane.values.errors import NotFoundError, PatchError
from diffs.gotemplate.unknown import is_unknown, tagged
from diffs.model.paths import Path, Step, describe
from diffs.model.values import Json

WILDCARD: Final = "*"
_SEGMENT: Final = re.compile(r"\[([^\[\]]+)\]|([^.\[\]]+)")
MAX_INDEX: Final = 1024
_MAX_SEGMENTS: Final = 100


@lru_cache(maxsize=4096)
def parse(text: str) -> Path:
    steps: list[Step] = []
    at = 0
    while at < len(text):
        dotted = bool(steps) and text[at] == "."
        match = _SEGMENT.match(text, at + dotted)
        if match is None or (dotted and match[1]) or len(steps) == _MAX_SEGMENTS:
            raise PatchError(f"{text} is not a valid field path (at position {at})")
        steps.append(_bracketed(match[1]) if match[1] else match[2].strip("'\""))
        at = match.end()
    return tuple(steps)


def _bracketed(text: str) -> Step:
    digits = text.lstrip("0") or "0"
    is_index = text.isascii() and text.isdecimal() and len(digits) <= 10 and int(digits) < 2**32
    return int(digits) if is_index else text.strip("'\"")


def read(value: Json, path: Path) -> Json:
    for depth, step in enumerate(path):
        if type(step) is str and type(value) is dict:
            if step not in value:
                raise NotFoundError(f"{describe(path[: depth + 1])}: no such field")
        elif isinstance(step, int) and isinstance(value, list):
            if step >= len(value):
                raise NotFoundError(f"{describe(path[: depth + 1])}: no such element")
        elif is_unknown(value):
            return tagged(value, *path[depth:])
        elif value is None and isinstance(step, str):
            raise NotFoundError(f"{describe(path[:depth])}: expected a map, got null")
        else:
            raise _wrong_type(path, depth)
        value = value[step]
    return value


def write(target: Json, path: Path, value: Json) -> None:
    """Sets a field. Creates missing maps and lists, and pads lists with null."""
    last = len(path) - 1
    for depth, step in enumerate(path):
        if type(step) is str and type(target) is dict:
            missing = step not in target
        elif isinstance(step, int) and isinstance(target, list):
            if step > MAX_INDEX:
                raise PatchError(f"{describe(path)}: an index may be at most {MAX_INDEX}")
            target.extend([None] * (step + 1 - len(target)))
            missing = target[step] is None
        elif is_unknown(target):
            raise PatchError(f"{describe(path[:depth])} is not known until it is applied")
        else:
            raise _wrong_type(path, depth)
        if depth == last:
            target[step] = value
        elif missing:
            target[step] = [] if isinstance(path[depth + 1], int) else {}
        target = target[step]


def expand(value: Json, path: Path, depth: int = 0) -> Iterator[Path]:
    """Yields the existing paths that match a path with wildcards."""
    if depth == len(path):
        yield path
    elif path[depth] != WILDCARD:
        try:
            child = read(value, path[depth : depth + 1])
        except NotFoundError:
            return
        except PatchError:
            raise _wrong_type(path, depth) from None
        yield from expand(child, path, depth + 1)
    elif isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from expand(child, (*path[:depth], step, *path[depth + 1 :]), depth + 1)
    elif value is None:
        raise NotFoundError(f"{describe(path[:depth])}: the wildcard's field is null")
    else:
        raise PatchError(f"{describe(path[:depth])}: a wildcard needs a list or a map")


def _wrong_type(path: Path, depth: int) -> PatchError:
    expected = "an array" if isinstance(path[depth], int) else "an object"
    return PatchError(f"{describe(path[:depth]) or 'the root'}: not {expected}")
