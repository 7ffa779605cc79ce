"""A reason for the API server to refuse a value, worded as it words them."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from diffs.model.paths import Path, Step, describe
from diffs.model.resource import Address
from diffs.model.values import Json

UNDECLARED = "field not declared in schema"
UNSUPPORTED = "Unsupported value"
_SHOWN = 10


class Problem(NamedTuple):
    """The message quotes no free text from the value, which may be a secret."""

    path: Path
    message: str

    def __str__(self) -> str:
        return f"{describe(self.path)}: {self.message}" if self.path else self.message

    def under(self, *prefix: Step) -> "Problem":
        return Problem((*prefix, *self.path), self.message)


def rejection(address: Address, problems: Iterable[Problem]) -> str | None:
    """The server's message for these problems, or None if there are none."""
    reasons = list(dict.fromkeys(map(str, problems)))
    if not reasons:
        return None
    if len(reasons) > _SHOWN:
        reasons[_SHOWN:] = [f"and {len(reasons) - _SHOWN} more"]
    kind = f"{address.kind}.{address.group}".rstrip(".")
    listed = reasons[0] if len(reasons) == 1 else f"[{', '.join(reasons)}]"
    return f'{kind} "{address.name}" is invalid: {listed}'


def required(*path: Step, detail: str = "") -> Problem:
    return Problem(path, f"Required value: {detail}" if detail else "Required value")


def invalid(detail: str, *path: Step) -> Problem:
    return Problem(path, f"Invalid value: {detail}")


def forbidden(detail: str, *path: Step) -> Problem:
    return Problem(path, f"Forbidden: {detail}")


def duplicate(name: Json, *path: Step) -> Problem:
    return Problem(path, f"Duplicate value: {quoted(name)}")


def unsupported(value: Json, supported: Iterable[Json], *path: Step) -> Problem:
    choices = ", ".join(map(quoted, supported))
    return Problem(path, f"{UNSUPPORTED}: {quoted(value)}: supported values: {choices}")


def quoted(value: Json) -> str:
    return orjson.dumps(value).decode()


def type_name(value: Json) -> str:
    return _TYPE_NAMES[type(value)]


_TYPE_NAMES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}
