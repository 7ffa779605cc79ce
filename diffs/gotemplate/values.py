"""Go's types as Python values. A plain `int` is Go's `int`; nil and a missing key are None."""

from datetime import datetime
from typing import Any, Final

from diffs.model.values import Json

INT64_MIN: Final = -(2**63)
INT64_MAX: Final = 2**63 - 1


class Int64(int):
    __slots__ = ()


class NilMap(dict[str, Any]):
    """Reads as empty, and equals nil."""


class NilList(list[Any]):
    """Reads as empty, and equals nil."""


class MapOrder(list[Any]):
    """A list that Go would give in random order."""


_TYPE_NAMES: Final[tuple[tuple[type, str], ...]] = (
    (str, "string"),
    (bool, "bool"),
    (Int64, "int64"),
    (int, "int"),
    (float, "float64"),
    (list, "[]interface {}"),
    (dict, "map[string]interface {}"),
    (type(None), "<nil>"),
    (datetime, "time.Time"),
)


def type_name(value: object) -> str:
    return next((name for cls, name in _TYPE_NAMES if isinstance(value, cls)), "*semver.Version")


def wrap_int64(number: int) -> Int64:
    return Int64((number - INT64_MIN) % 2**64 + INT64_MIN)


def typed(value: Json, integers: bool) -> Json:
    """A copy as Go decodes it: whole numbers are int64 if `integers`, and all others float64."""
    if isinstance(value, dict):
        return {key: typed(child, integers) for key, child in value.items()}
    if isinstance(value, list):
        return [typed(child, integers) for child in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if integers and INT64_MIN <= value <= INT64_MAX and value == int(value):
        return Int64(value)
    return float(value)


def deep_equal(left: Json, right: Json) -> bool:
    """reflect.DeepEqual, under which an int equals no int64 or float64."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(deep_equal(v, right[k]) for k, v in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(deep_equal, left, right))
    return type(left) is type(right) and bool(left == right)
