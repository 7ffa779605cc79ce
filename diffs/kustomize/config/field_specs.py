"""Resolves field specs, which name the fields that each transformer changes."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.identity import Gvk, gvk_of
from diffs.kustomize.resources.nodes import (
    UNTAGGED,
    Map,
    Node,
    Scalar,
    Seq,
    is_null,
    new_map,
    new_seq,
    scalar,
)
from diffs.kustomize.resources.places import Place, StepError


class FieldSpec(NamedTuple):
    gvk: Gvk
    path: str
    create: bool = False


Specs = tuple[FieldSpec, ...]
# The type of node to create for a missing field, and the place of the entry that creates it.
Blank = tuple[type[Map] | type[Scalar], Place]


def read_gvk(entry: Entry) -> Gvk:
    return Gvk(str(entry.text("group")), str(entry.text("version")), str(entry.text("kind")))


def read_specs(entries: Iterable[Entry]) -> Specs:
    return tuple(FieldSpec(read_gvk(e), str(e.text("path")), e.flag("create")) for e in entries)


def merge_specs(specs: Specs, incoming: Specs) -> Specs:
    """Merge field specs. As in Kustomize, drop a new spec that overlaps a known, narrower spec."""
    merged = list(specs)
    by_path: dict[str, list[FieldSpec]] = {}
    for spec in specs:
        by_path.setdefault(spec.path, []).append(spec)
    for spec in incoming:
        rivals = by_path.setdefault(spec.path, [])
        known = next((rival for rival in rivals if spec.gvk.selects(rival.gvk)), None)
        if known is None:
            merged.append(spec)
            rivals.append(spec)
        elif known.create != spec.create:
            raise StepError(f"two field specs for {spec.path} disagree about `create`")
    return tuple(merged)


@lru_cache(maxsize=2048)
def split_path(path: str, separator: str) -> tuple[str, ...]:
    """Split a path at each separator that no backslash escapes."""
    parts: list[str] = []
    for part in path.removeprefix(separator).split(separator):
        if parts and parts[-1].endswith("\\"):
            parts[-1] = parts[-1][:-1] + separator + part
        else:
            parts.append(part)
    return tuple(parts)


def specs_by_kind(specs: Specs) -> Callable[[Gvk], Specs]:
    return lru_cache(maxsize=None)(lambda gvk: tuple(s for s in specs if s.gvk.selects(gvk)))


class Fields:
    """Finds the fields that a list of field specs names in any object."""

    def __init__(self, specs: Specs, blank: Blank | None = None) -> None:
        self._specs = specs_by_kind(specs)
        self._blank = blank

    def __call__(self, body: Map) -> Iterator[tuple[Map, str]]:
        for spec in self._specs(gvk_of(body)):
            yield from fields_at(body, spec.path, self._blank if spec.create else None)


def fields_at(body: Map, path: str, blank: Blank | None = None) -> list[tuple[Map, str]]:
    """List the fields at a path as (map, key) pairs. The path continues into every list item."""
    parts = split_path(path, "/")
    node, done = body, 0
    # Fast path: most paths start with plain maps and end at a missing field.
    for part in parts[:-1]:
        if type(child := node.get(part)) is not Map:
            break
        node, done = child, done + 1
    if not blank and parts[done] and parts[done].removesuffix("[]") not in node:
        return []
    *parents, last = parts[done:]
    level: list[Node] = [node]
    for part in parents:
        level = [parent[key] for parent, key in _step(level, part, blank and (Map, blank[1]), path)]
        if not level:
            return []
    return _step(level, last, blank, path)


def _step(level: list[Node], part: str, blank: Blank | None, path: str) -> list[tuple[Map, str]]:
    key = part.removesuffix("[]")
    found = []
    for node in level:
        if isinstance(node, Seq):
            found += _step(node, part, blank, path)
        elif isinstance(node, Map):
            if not key:
                raise StepError(f"the field path {path!r} has an empty part")
            if key != part:
                if key in node and is_null(node[key]):
                    node[key] = new_seq(node[key].place)
            elif blank and is_null(node.get(key)):
                node[key] = new_map(blank[1]) if blank[0] is Map else scalar("", blank[1], UNTAGGED)
            if key in node:
                found.append((node, key))
        elif not is_null(node):
            raise StepError(f"{path}: expected a map or a list above {key}")
    return found
