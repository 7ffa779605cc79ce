"""Reads settings from a file, and checks them against a shape as Go's JSON decoder would."""

from typing import Any, TypeAlias

from diffs.kustomize.resources.nodes import Scalar, scalar
from diffs.kustomize.resources.places import Place
from diffs.model.values import Json

# `str`, `int` or `bool`; `dict` for a map of strings; `object` for anything; a list of one shape;
# or a dict of field names to shapes.
Shape: TypeAlias = Any

_TYPE_NAMES = {str: "a string (quote it)", int: "a whole number", bool: "true or false"}


class Entry:
    """One map of settings. A missing field reads as empty, and each string records its line."""

    def __init__(self, fields: dict[str, Any], place: Place) -> None:
        self.fields = fields
        self.place = place

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def text(self, name: str) -> Scalar:
        found: Scalar = self.fields[name] if name in self else scalar("", self.place)
        return found

    def number(self, name: str) -> int:
        return int(self.fields.get(name, 0))

    def flag(self, name: str) -> bool:
        return bool(self.fields.get(name))

    def texts(self, name: str) -> list[Scalar]:
        return list(self.fields.get(name, ()))

    def pairs(self, name: str) -> dict[str, Scalar]:
        return dict(self.fields.get(name, ()))

    def entry(self, name: str) -> "Entry":
        return self.fields.get(name) or Entry({}, self.place)

    def entries(self, name: str) -> list["Entry"]:
        return list(self.fields.get(name, ()))


def read_entry(value: Json, shape: dict[str, Shape], place: Place, strict: bool = True) -> Entry:
    """Read a map of settings. Unless `strict`, skip unknown fields and read numbers as strings."""
    if not isinstance(value, dict | None):
        raise place.error("must be a map")
    names = {name.lower(): name for name in shape}
    fields = {}
    for key, item in sorted((value or {}).items()):
        name = names.get(key.lower())
        if name is None and strict:
            raise place.child(key).error(f"unknown field; expected one of {', '.join(shape)}")
        if name is not None and item is not None:
            fields[name] = _read(item, shape[name], place.child(key), strict)
    return Entry(fields, place)


def _read(value: Json, shape: Shape, place: Place, strict: bool) -> Any:
    if isinstance(shape, dict):
        return read_entry(value, shape, place, strict)
    if isinstance(shape, list):
        if not isinstance(value, list):
            raise place.error("must be a list")
        return [_read(item, shape[0], place.child(i), strict) for i, item in enumerate(value)]
    if shape is dict:
        if not isinstance(value, dict):
            raise place.error("must be a map")
        return {key: _read(item, str, place.child(key), strict) for key, item in value.items()}
    if shape is str and (value is None or isinstance(value, str)):
        return scalar(value or "", place)
    if shape is str and not strict and isinstance(value, int | float):
        return scalar(str(value).lower(), place)
    if shape is not object and type(value) is not shape:
        raise place.error(f"must be {_TYPE_NAMES[shape]}")
    return value
