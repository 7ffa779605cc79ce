"""The built-in schemas, written by scripts/generate_schemas.py. Types are built when first used."""

import threading
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

from diffs.merge.fields.shape import ANY, DEDUCED, LIST, MAP, Shape
from diffs.model.values import Json, Object

OBJECT_META = "meta.v1.ObjectMeta"
_shapes: dict[str, Shape] = {
    "any": DEDUCED,
    "raw": Shape(ANY, element=DEDUCED, atomic=True),
}
# Types refer to themselves, so a shape is in `_shapes` before it is complete.
_building = threading.Lock()


class Struct(NamedTuple):
    """Says how Go serialises a struct's fields, and which are required or have defaults."""

    # Kept when zero. Any other field is left out, unless it is in `always`.
    pointers: frozenset[str]
    always: tuple[str, ...]
    required: tuple[str, ...]
    enums: dict[str, list[str]]
    defaults: Object


@cache
def _table() -> Object:
    table: Object = orjson.loads(Path(__file__).with_name("table.json").read_bytes())
    return table


def kubernetes_version() -> str:
    return str(_table()["version"])


def kinds() -> dict[str, Object]:
    """By `group/Kind`: `namespaced`, `status`, and the type of each of its `versions`."""
    entries: dict[str, Object] = _table()["kinds"]
    return entries


@cache
def struct(name: str) -> Struct:
    entry = _table()["types"][name]
    return Struct(
        frozenset(entry.get("pointers", ())),
        tuple(entry.get("always", ())),
        tuple(entry.get("required", ())),
        entry.get("enums", {}),
        entry.get("defaults", {}),
    )


def shape_named(name: str) -> Shape:
    with _building:
        return _shape(name)


def _shape(reference: Json) -> Shape:
    if isinstance(reference, str):
        return _shapes.get(reference) or _build(reference)
    if "struct" in reference:
        return replace(_shape(reference["struct"]), atomic=reference["atomic"])
    if "map" in reference:
        return Shape(MAP, element=_shape(reference["map"]), atomic="atomic" in reference)
    items = _shape(reference["list"])
    names = sorted(reference.get("keys", ()))
    keys = tuple((name, _key_default(items, name)) for name in names)
    return Shape(LIST, element=items, atomic="keys" not in reference, keys=keys)


def _key_default(items: Shape, name: str) -> Json:
    rules = struct(items.name)
    if name in rules.defaults or name not in rules.always:
        return rules.defaults.get(name)
    return "" if items.fields[name].type == "string" else 0


def _build(name: str) -> Shape:
    entry = _table()["types"].get(name)
    if entry is None:
        return _shapes.setdefault(name, Shape(name, atomic=True))
    shape = _shapes[name] = Shape(MAP, atomic="atomic" in entry, name=name)
    if "open" in entry:
        shape.type, shape.element = ANY, DEDUCED
    shape.fields.update({key: _shape(child) for key, child in entry.get("fields", {}).items()})
    return shape
