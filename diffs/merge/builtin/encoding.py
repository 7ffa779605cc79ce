"""A value as it is after the server has decoded it into Go structs, defaulted and encoded it."""

import base64
from collections.abc import Callable
from datetime import UTC

from diffs.merge.builtin.defaults import fill_defaults
from diffs.merge.builtin.table import struct
from diffs.merge.fields.shape import ANY, DEDUCED, LIST, MAP, Shape
from diffs.merge.openapi.formats import parse_bytes, parse_time
from diffs.merge.problem import Problem, invalid
from diffs.merge.quantity import MILLI, NANO, canonical_quantity
from diffs.model.paths import Step
from diffs.model.values import Json, Object

_ZEROS: dict[str, Json] = {
    "string": "",
    "byte": "",
    "boolean": False,
    "int32": 0,
    "integer": 0,
    "number": 0,
    "int-or-string": 0,
    "quantity": "0",
    "resource-amount": "0",
}
# Encoded as structs are, so an empty one is not left out.
_KEPT_WHEN_ZERO = frozenset({ANY, "int-or-string"})


def round_trip(value: Json, shape: Shape, problems: list[Problem]) -> Json:
    """A new value. What cannot be decoded is kept as it is, and added to `problems`.

    Undeclared fields are kept too: a newer server may have stored them.
    """
    if value is None:
        return _round_trip_struct({}, shape, problems) if shape.name else _ZEROS.get(shape.type)
    if shape.name and isinstance(value, dict):
        return _round_trip_struct(value, shape, problems)
    inner = shape.element or DEDUCED
    if shape.type == LIST and isinstance(value, list):
        return [_round_trip_at(index, item, inner, problems) for index, item in enumerate(value)]
    if shape.type == MAP and isinstance(value, dict):
        return {key: _round_trip_at(key, child, inner, problems) for key, child in value.items()}
    if shape.type == ANY:
        return value
    decode, expected = _SCALARS.get(shape.type, (_exactly(type(None)), f"an {shape.type}"))
    try:
        return decode(value)
    except (ValueError, OverflowError):
        problems.append(invalid(f"must be {expected}"))
        return value


def _round_trip_at(step: Step, value: Json, shape: Shape, problems: list[Problem]) -> Json:
    if shape.type == "string" and type(value) is str:
        return value
    known = len(problems)
    normalised = round_trip(value, shape, problems)
    if len(problems) > known:
        problems[known:] = [problem.under(step) for problem in problems[known:]]
    return normalised


def _round_trip_struct(value: Object, shape: Shape, problems: list[Problem]) -> Object:
    rules, fields = struct(shape.name), shape.fields
    known = len(problems)
    normalised = {}
    for key, child in value.items():
        if child is None:
            continue
        inner = fields.get(key, DEDUCED)
        if inner.type != "string" or type(child) is not str:
            child = _round_trip_at(key, child, inner, problems)
        if child or inner.name or key in rules.pointers or inner.type in _KEPT_WHEN_ZERO:
            normalised[key] = child
    for key in rules.always:
        if key not in normalised:
            normalised[key] = (
                None if key in rules.pointers else round_trip(None, fields[key], problems)
            )
    fill_defaults(normalised, shape.name, sound=len(problems) == known)
    return normalised


def _exactly(wanted: type) -> Callable[[Json], Json]:
    def decode(value: Json) -> Json:
        if type(value) is not wanted:
            raise ValueError
        return value

    return decode


_text = _exactly(str)


def _number(value: Json) -> Json:
    if type(value) not in (int, float):
        raise ValueError
    return value


def _integer(value: Json, bits: int) -> int:
    if _number(value) != int(value) or not -(2**bits) <= value < 2**bits:
        raise ValueError
    return int(value)


def _quantity(value: Json, places: int) -> str:
    return str(_text(canonical_quantity(value, places)))


def _time(value: Json, precision: str) -> str:
    moment = parse_time(_text(value)).astimezone(UTC)
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


_QUANTITY = "a quantity: quantities must match a number and a suffix, as in 500m or 2Gi"
_SCALARS: dict[str, tuple[Callable[[Json], Json], str]] = {
    "string": (_text, "a string"),
    "boolean": (_exactly(bool), "a boolean"),
    "number": (_number, "a number"),
    "int32": (lambda value: _integer(value, 31), "a 32-bit integer"),
    "integer": (lambda value: _integer(value, 63), "an integer"),
    "int-or-string": (
        lambda value: value if isinstance(value, str) else _integer(value, 31),
        "an integer or a string",
    ),
    "quantity": (lambda value: _quantity(value, NANO), _QUANTITY),
    "resource-amount": (lambda value: _quantity(value, MILLI), _QUANTITY),
    "byte": (lambda value: base64.b64encode(parse_bytes(_text(value))).decode(), "base64"),
    "time": (lambda value: _time(value, "seconds"), "an RFC 3339 time"),
    "micro-time": (lambda value: _time(value, "microseconds"), "an RFC 3339 time"),
}
