"""Resolves the field paths of replacements and vars, like `spec.containers.[name=app].image`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from diffs.kustomize.builtins.selectors import searcher
from diffs.kustomize.config.field_specs import split_path
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Node,
    Scalar,
    Seq,
    expect,
    is_null,
    new_map,
    new_seq,
    plain_key,
    scalar,
)
from diffs.kustomize.resources.places import Place, StepError
from diffs.model.values import as_list, dig

_INDEX = re.compile(r"\+?[0-9]{1,18}\Z")


class Slot(NamedTuple):
    """A position in a map or list. `rest` is the remaining path inside a string's JSON or YAML."""

    parent: Any
    key: str | int
    rest: tuple[str, ...] = ()


def parse_path(text: str) -> tuple[str, ...]:
    """Split a field path at its dots, except those inside brackets."""
    parts, pieces = [], iter(split_path(str(text), "."))
    for part in pieces:
        if part.startswith("[") and not part.endswith("]"):
            for piece in pieces:
                part += f".{piece}"
                if piece.endswith("]"):
                    break
            part = part if "=" in part else part.strip("[]")
        parts.append(part)
    return tuple(parts)


def _is_filter(part: str) -> bool:
    return part.startswith("[") and part.endswith("]")


def _filter(part: str) -> tuple[str, str]:
    key, equals, value = part[1:-1].partition("=")
    if not equals:
        raise StepError(f"{part} must be written [field=value]")
    return key, value


def look_up(node: Node, parts: tuple[str, ...]) -> Node:
    """Return the node at a source path, or None. A `[key=value]` filter must match exactly."""
    for part in filter(None, map(str.strip, parts)):
        if is_null(node):
            return None
        if part == "*":
            raise StepError("a source path cannot hold *")
        if _INDEX.match(part) or part == "-":
            expect(node, Seq)
            node = next(iter(node[-1:] if part == "-" else node[int(part) :]), None)
        elif _is_filter(part):
            expect(node, Seq)
            key, value = _filter(part)
            node = next((item for item in node if (dig(item, key) if key else item) == value), None)
        else:
            expect(node, Map)
            node = node.get(part)
    return node


class Matcher:
    """Finds every field that a target path names. Filters are unanchored regular expressions."""

    def __init__(self, create: type | None, place: Place, budget: BuildBudget) -> None:
        self._create = create
        self._place = place
        self._budget = budget

    def slots(self, node: Node, parts: tuple[str, ...]) -> Iterator[Slot]:
        part, rest = parts[0], parts[1:]
        for key in self._keys(node, part, rest):
            if not rest or part.startswith("[="):
                yield Slot(node, key)
            elif isinstance(node[key], Scalar) and not is_null(node[key]):
                yield Slot(node, key, rest)
            else:
                yield from self.slots(node[key], rest)

    def _keys(self, node: Node, part: str, rest: tuple[str, ...]) -> list[Any]:
        in_list = part == "*" or _is_filter(part) or _INDEX.match(part)
        expect(node, Seq if in_list else Map)
        if is_null(node):
            return []
        if part == "*":
            return list(range(len(node)))
        if _is_filter(part):
            return self._filtered(node, *_filter(part))
        if not in_list:
            if self._create and part not in node:
                node[plain_key(part)] = self._blank(rest)
            return [part] if part in node else []
        if self._create and int(part) == len(node):
            node.append(self._blank(rest))
        if int(part) >= len(node):
            raise StepError(f"the list has no position {part}")
        return [int(part)]

    def _filtered(self, items: Seq, key: str, pattern: str) -> list[int]:
        matches = searcher(pattern, self._budget)
        fields = [dig(item, key) if key else item for item in as_list(items)]
        found = [
            position
            for position, field in enumerate(fields)
            if isinstance(field, Scalar) and matches(f'"{field}"' if field.quoted else field)
        ]
        if found or not self._create:
            return found
        if not matches(pattern):
            raise StepError(f"cannot create an item that matches {pattern}")
        value = scalar(pattern, self._place, UNTAGGED)
        items.append(new_map(self._place, [(key, value)]) if key else value)
        return [len(items) - 1]

    def _blank(self, rest: tuple[str, ...]) -> Node:
        kind = self._create
        if rest:
            kind = Seq if _is_filter(rest[0]) or _INDEX.match(rest[0]) else Map
        if kind is Scalar:
            return scalar("", self._place, UNTAGGED)
        return new_seq(self._place) if kind is Seq else new_map(self._place)
