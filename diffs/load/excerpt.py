"""Reads and type-checks part of an object, with errors that name the file and the line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

from diffs.model.errors import InputError
from diffs.model.paths import Path, Step, describe, get_at
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import Json, as_list, or_null

ErrorFactory: TypeAlias = Callable[[str, Cause], Exception]
_INT64_LIMIT: Final = 2**63
_TYPE_NAMES: Final = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    dict: "a map",
    list: "a list",
}


def _input_error(message: str, where: Cause) -> Exception:
    return InputError(message, where.file, where.line)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The value at one path of an object. Indexing never fails: a missing field's value is None."""

    resource: Resource
    path: Path
    value: Json
    make_error: ErrorFactory

    @classmethod
    def of(cls, resource: Resource, make_error: ErrorFactory = _input_error) -> "Excerpt":
        """Starts at the top of the object. Its body may be any map, with or without a kind."""
        return cls(resource, (), resource.body, make_error)

    def __getitem__(self, step: Step) -> "Excerpt":
        value = self.value
        child = value.get(step) if type(value) is dict else get_at(value, (step,))
        return Excerpt(self.resource, (*self.path, step), or_null(child), self.make_error)

    def __iter__(self) -> Iterator["Excerpt"]:
        """Yields the items of a list, and nothing for any other value."""
        return (self[index] for index in range(len(as_list(self.value))))

    def causes(self, below: Path = ()) -> list[Cause]:
        return list(self.resource.explain(self.path + below))

    def cause(self, below: Path = ()) -> Cause:
        return next(iter(self.causes(below)), None) or Cause()

    def error(self, message: str) -> Exception:
        return self.make_error(message, self.cause())

    def check(self, shape: Any, strict: bool, label: str) -> None:
        """Raises an error at the first value that does not have the expected type.

        `shape` is a type, a map of shapes, or a list with one shape. A map's field may be null.
        With `strict`, a field that the shape lacks is an error too.
        """
        for path, fault in _faults(self.value, shape, strict, ()):
            message = f"{label}: {describe(path) or 'it'} {fault}"
            raise self.make_error(message, self.cause(path))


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
    is_number = type(value) in (int, float)
    return is_number and -_INT64_LIMIT <= value < _INT64_LIMIT and value == int(value)
