"""A part of a Composition that knows its file and line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final

from diffs.expand.crossplane.values.errors import NOWHERE, CompositionError
from diffs.gotemplate.values import INT64_MAX, INT64_MIN
from diffs.model.paths import Path, Step, describe, get_at
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import Json, as_list, or_null

_TYPE_NAMES: Final = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    dict: "a map",
    list: "a list",
}


@dataclass(frozen=True, slots=True)
class Excerpt:
    resource: Resource
    path: Path
    # None where nothing is written.
    value: Json

    @classmethod
    def of(cls, resource: Resource) -> "Excerpt":
        return cls(resource, (), resource.body)

    def __getitem__(self, step: Step) -> "Excerpt":
        value = self.value
        child = value.get(step) if type(value) is dict else get_at(value, (step,))
        return Excerpt(self.resource, (*self.path, step), or_null(child))

    def __iter__(self) -> Iterator["Excerpt"]:
        return (self[index] for index in range(len(as_list(self.value))))

    def causes(self, below: Path = ()) -> list[Cause]:
        return list(self.resource.explain(self.path + below))

    def cause(self, below: Path = ()) -> Cause:
        return next(iter(self.causes(below)), NOWHERE)

    def error(self, message: str) -> CompositionError:
        return CompositionError(message, self.cause())

    def check(self, shape: Any, strict: bool, label: str) -> None:
        """A shape is a type, a map of shapes, or a list of one. Null passes, except in a list."""
        for path, fault in _faults(self.value, shape, strict, ()):
            message = f"{label}: {describe(path) or 'it'} {fault}"
            raise CompositionError(message, self.cause(path))


def _faults(value: Json, shape: Any, strict: bool, path: Path) -> Iterator[tuple[Path, str]]:
    expected = shape if isinstance(shape, type) else type(shape)
    if not _is_a(value, expected):
        yield path, f"must be {_TYPE_NAMES[expected]}"
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            yield from _faults(item, shape[0], strict, (*path, index))
    elif isinstance(shape, dict):
        for key, child in value.items():
            if key not in shape and strict:
                yield (*path, key), "is not a known field"
            elif key in shape and child is not None:
                yield from _faults(child, shape[key], strict, (*path, key))


def _is_a(value: Json, expected: type) -> bool:
    if expected is not int:
        return isinstance(value, expected)
    return type(value) in (int, float) and INT64_MIN <= value <= INT64_MAX and value == int(value)
