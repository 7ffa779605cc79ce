"""Resolve unquoted YAML scalars as kubectl does: by go-yaml v2, not the YAML specification."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from diffs.model.values import Json

_WORDS: Final[dict[str, Json]] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NOT_FINITE = re.compile(r"([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))\Z")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9][0-9]*)\Z")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?\Z")
_INT64_END: Final = 2**63
_LONGEST_INTEGER: Final = 200


class ScalarError(ValueError):
    """A scalar has no JSON form. The parser adds the file and line."""


def normal_number(number: int | float) -> int | float:
    """Whole numbers within 64 bits are ints, all others floats, so that 1.0 equals 1 as JSON."""
    if -_INT64_END <= number < _INT64_END and number == int(number):
        return int(number)
    return float(number)


def read_number(text: str) -> int | float | str:
    """The number that go-yaml sees in a plain scalar, or else the text."""
    if not text or text[0] not in "0123456789+-.":
        return text
    if _NOT_FINITE.match(text):
        raise ScalarError(f"{text} is not a number that JSON can hold; quote it")
    digits = text if text[0] == "." else text.replace("_", "")
    if len(digits) < _LONGEST_INTEGER and (integer := _INTEGER.match(digits)):
        number = int(digits, 8 if integer[2] else 0)
        if -_INT64_END <= number < 2 * _INT64_END:
            return normal_number(number)
    if _FLOAT.match(digits) and math.isfinite(float(digits)):
        return normal_number(float(digits))
    return text


def read_plain(text: str) -> Json:
    return _WORDS[text] if text in _WORDS else read_number(text)


def key_text(value: Json) -> str:
    """A map key that is not a string, as kubectl turns it into one."""
    if value is None:
        raise ScalarError("a map key is null; quote it")
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


@dataclass(frozen=True, eq=False)
class Dialect:
    """How one tool reads YAML. The functions are pure, and may raise ScalarError."""

    plain: Callable[[str], Json] = read_plain
    # For quoted and block scalars that are values. None keeps the string.
    quoted: Callable[[str], Json] | None = None
    # For keys that `plain` did not read as a string.
    key: Callable[[Json], str] = key_text
    refuse_duplicate_keys: bool = False
    first_duplicate_wins: bool = False
    # kubectl lets `<<` overwrite the keys written above it.
    merge_overwrites: bool = True


KUBECTL: Final = Dialect()
