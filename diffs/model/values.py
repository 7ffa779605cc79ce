"""JSON values, and the three markers that are not null: absent, unknown and sensitive."""

import re
from enum import Enum
from typing import Any, Final, TypeAlias, TypeVar

import orjson

Json: TypeAlias = Any
Object: TypeAlias = dict[str, Any]
T = TypeVar("T")

SENSITIVE: Final = "(sensitive)"
UNKNOWN: Final = "(known after apply)"
# Finds UNKNOWN in text, also with the tag that tells two unknown values apart.
UNKNOWN_PATTERN: Final = re.compile(r"\(known after apply(?: [0-9a-f]{16})?\)")
# A tag that starts with this says that a stored value stays, as when a chart looks it up.
STAYS_IF_STORED: Final = "00000000"
# Stands for the five characters that a controller or the API server would draw at random.
RANDOM_SUFFIX: Final = "xxxxx"
# Stands for random characters drawn before this plan. It tells a template from its replacement.
EARLIER_SUFFIX: Final = "ooooo"


class _Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = _Absent.ABSENT


# For `str.translate`: what Go's JSON encoder escapes and ours do not.
GO_JSON_ESCAPES: Final = {ord(c): f"\\u{ord(c):04x}" for c in "<>&\u2028\u2029"}


def or_null(value: Json) -> Json:
    """Turn ABSENT into None, since JSON has no value for an absent field."""
    return None if value is ABSENT else value


def canonical(value: Json) -> bytes:
    """Bytes that are equal exactly when two values are: map order is ignored, `true` is not 1."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def same(left: Json, right: Json) -> bool:
    """JSON equality. Python's `==` alone would take `True` for 1."""
    if left is right:
        return True
    if left != right:
        return False
    if type(left) is str:
        return True
    return canonical(left) == canonical(right) or _booleans_agree(left, right)


def _booleans_agree(left: Json, right: Json) -> bool:
    if isinstance(left, dict):
        return all(_booleans_agree(value, right[key]) for key, value in left.items())
    if isinstance(left, list):
        return all(map(_booleans_agree, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def clone(value: T) -> T:
    """A deep copy, several times as fast as `copy.deepcopy`."""
    copy: T = orjson.loads(orjson.dumps(value))
    return copy


def dig(value: Json, *keys: str) -> Json:
    """The value under nested map keys, or None wherever the shape is not as expected."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def as_map(value: Json) -> Object:
    """Return the value if it is a map, else an empty map. Users' files can hold any type."""
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []
