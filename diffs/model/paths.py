"""Paths into JSON values. A path is a tuple of steps; text is only ever made from it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from diffs.model.values import ABSENT, Json, same

Scalar: TypeAlias = str | int | float | bool | None


@dataclass(frozen=True, slots=True)
class Key:
    """The item of a list that has these field values."""

    fields: tuple[tuple[str, Scalar], ...]

    def matches(self, item: Json) -> bool:
        return isinstance(item, dict) and all(item.get(k) == v for k, v in self.fields)

    def position_in(self, items: list[Json]) -> int | None:
        name, value = self.fields[0] if self.fields else ("", None)
        for position, item in enumerate(items):
            # The first field rules out nearly all, and much sooner than a call.
            if isinstance(item, dict) and item.get(name) == value and self.matches(item):
                return position
        return None


@dataclass(frozen=True, slots=True)
class Member:
    """The item of a set that has this value."""

    value: Scalar


Step: TypeAlias = str | int | Key | Member
Path: TypeAlias = tuple[Step, ...]

_BARE_FIELD = re.compile(r"[A-Za-z_$][\w$-]*\Z", re.ASCII)
_BARE_VALUE = re.compile(r"[\w./:@-]+\Z", re.ASCII)


def _position(value: Json, step: Step) -> str | int | None:
    if isinstance(step, str):
        return step if isinstance(value, dict) and step in value else None
    if not isinstance(value, list):
        return None
    if isinstance(step, int):
        return step if 0 <= step < len(value) else None
    if isinstance(step, Key):
        return step.position_in(value)
    return next((i for i, item in enumerate(value) if same(item, step.value)), None)


class Locator:
    """Finds many paths in one value, reading each keyed list only once."""

    def __init__(self, value: Json) -> None:
        self._value = value
        self._indexes: dict[tuple[int, tuple[str, ...]], dict[tuple[Scalar, ...], int]] = {}

    def locate(self, path: Path) -> Path:
        """The longest start of `path` that exists, with list items given by index."""
        return _follow(self._value, path, self._position)

    def get(self, path: Path) -> Json:
        """Return the value at a path, or ABSENT."""
        found = self.locate(path)
        return get_at(self._value, found) if len(found) == len(path) else ABSENT

    def _position(self, value: Json, step: Step) -> str | int | None:
        if isinstance(step, Key) and isinstance(value, list):
            return self._item(value, step)
        return _position(value, step)

    def _item(self, items: list[Json], key: Key) -> int | None:
        names = tuple(name for name, _ in key.fields)
        if (id(items), names) not in self._indexes:
            index = self._indexes[id(items), names] = {}
            for position, item in enumerate(items):
                if isinstance(item, dict):
                    values = tuple(map(item.get, names))
                    if not any(isinstance(value, dict | list) for value in values):
                        index.setdefault(values, position)
        try:
            return self._indexes[id(items), names].get(tuple(value for _, value in key.fields))
        except TypeError:  # A user's file can hold a list where the key should be.
            return key.position_in(items)


def locate(value: Json, path: Path) -> Path:
    """Locate a single path. For many paths in one value, use `Locator`."""
    return _follow(value, path, _position)


def _follow(value: Json, path: Path, position_of: Callable[[Json, Step], str | int | None]) -> Path:
    found: list[Step] = []
    for step in path:
        position = position_of(value, step)
        if position is None:
            break
        found.append(position)
        value = value[position]
    return tuple(found)


def get_at(value: Json, path: Path) -> Json:
    """The value at `path`, or ABSENT."""
    for step in path:
        position = _position(value, step)
        if position is None:
            return ABSENT
        value = value[position]
    return value


def starts_with(path: Path, prefix: Path) -> bool:
    return path[: len(prefix)] == prefix


def overlaps(left: Path, right: Path) -> bool:
    """Tell whether one path starts with the other."""
    return left[: len(right)] == right[: len(left)]


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every scalar and every empty map or list in `value`, with its path."""
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    elif isinstance(value, list) and value:
        for index, child in enumerate(value):
            yield from leaves(child, (*path, index))
    else:
        yield path, value


def pointer(path: Path) -> str:
    """The RFC 6901 pointer of a path made of field names and indexes."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def parse_pointer(text: str, value: Json) -> Path:
    """The path that an RFC 6901 pointer names in `value`, which tells indexes from keys."""
    path: list[Step] = []
    for token in text.split("/")[1:]:
        name = token.replace("~1", "/").replace("~0", "~")
        step: Step = int(name) if isinstance(value, list) and name.isdecimal() else name
        path.append(step)
        value = get_at(value, (step,))
    return tuple(path)


@lru_cache(maxsize=1024)
def _field(name: str) -> str:
    return f".{name}" if _BARE_FIELD.match(name) else f"[{_json(name)}]"


def describe(path: Path) -> str:
    """A path for people: `spec.containers[name=app].image`, `data["app.conf"]`."""
    parts = []
    for step in path:
        if isinstance(step, str):
            parts.append(_field(step))
        elif isinstance(step, int):
            parts.append(f"[{step}]")
        elif isinstance(step, Key):
            parts.append("[" + ",".join(f"{k}={_bare(v)}" for k, v in step.fields) + "]")
        else:
            parts.append(f"[={_bare(step.value)}]")
    return "".join(parts).removeprefix(".")


def server_notation(path: Path) -> str:
    """A path as the API server writes it in conflicts: `.spec.containers[name="app"].image`."""
    parts = []
    for step in path:
        if isinstance(step, str):
            parts.append(f".{step}")
        elif isinstance(step, int):
            parts.append(f"[{step}]")
        elif isinstance(step, Key):
            parts.append("[" + ",".join(f"{k}={_json(v)}" for k, v in step.fields) + "]")
        else:
            parts.append(f"[={_json(step.value)}]")
    return "".join(parts)


def _json(value: Scalar) -> str:
    return json.dumps(value, ensure_ascii=False)


def _bare(value: Scalar) -> str:
    return value if isinstance(value, str) and _BARE_VALUE.match(value) else _json(value)
