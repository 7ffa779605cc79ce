"""Implements the convert transform, with Go's strict parsers and number formats."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Final

import orjson

from diffs.expand.crossplane.values.errors import PatchError
from diffs.gotemplate.floats import parse_float, positional
from diffs.gotemplate.values import INT64_MAX, INT64_MIN, Int64, type_name, typed
from diffs.model.values import Json, Object

TYPES: Final = ("string", "bool", "int", "int64", "float64", "object", "array")
FORMATS: Final = ("none", "quantity", "json")

_INTEGER: Final = re.compile(r"([+-]?)0*([0-9]{1,19})")
_BOOLEANS: Final = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)
_QUANTITY: Final = re.compile(
    r"([+-]?)([0-9]{0,99})(?:\.([0-9]{0,99}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?[0-9]{1,3}))?"
)
_DECIMAL_EXPONENTS: Final = dict(zip("numkMGTPE", (-9, -6, -3, 3, 6, 9, 12, 15, 18), strict=True))


def truncate(number: float) -> Int64:
    """Converts as Go does, which on x86 gives the least int64 for anything out of range."""
    return Int64(number if INT64_MIN <= number <= INT64_MAX else INT64_MIN)


def _parse_integer(text: str) -> Int64:
    match = _INTEGER.fullmatch(text)
    if match is None or not INT64_MIN <= int(match[1] + match[2]) <= INT64_MAX:
        raise PatchError("the text is not a 64-bit integer")
    return Int64(match[1] + match[2])


def _parse_boolean(text: str) -> bool:
    if text not in _BOOLEANS:
        raise PatchError("the text is not a boolean")
    return _BOOLEANS[text]


def _parse_float(text: str) -> float:
    if (number := parse_float(text)) is None:
        raise PatchError("the text is not a number")
    return number


def _parse_quantity(text: str) -> float:
    """Multiplies digits by a power of ten like AsApproximateFloat64: 700m is 0.7000000000000001."""
    match = _QUANTITY.fullmatch(text) if text else None
    if match is None:
        raise PatchError("the text is not a quantity")
    sign, whole, fraction, binary, decimal, exponent = match.groups("")
    digits = int(whole + fraction or "0")
    scale = _DECIMAL_EXPONENTS.get(decimal, int(exponent or 0)) - len(fraction)
    if binary:
        digits *= 1024 ** ("KMGTPE".index(binary) + 1)
    if digits and (scale < -9 or (binary and fraction) or len(str(digits)) > 18):
        # Kubernetes stores such a quantity in billionths, rounded up.
        digits, scale = math.ceil(digits * Fraction(10) ** (scale + 9)), -9
        digits = min(digits, INT64_MAX * 10**9) if binary else digits
    return float(f"{sign}{digits}") * float(f"1e{scale}")


def _json_parser(shape: type) -> Callable[[str], Json]:
    def parse(text: str) -> Json:
        try:
            value = orjson.loads(text)
            if value is None or isinstance(value, shape):
                return typed(value, integers=False)
        except (orjson.JSONDecodeError, RecursionError):
            pass
        raise PatchError(f"the text is not a JSON {'object' if shape is dict else 'array'}")

    return parse


_CONVERSIONS: Final[dict[tuple[str, str, str], Callable[[Json], Json]]] = {
    ("string", "int64", "none"): _parse_integer,
    ("string", "bool", "none"): _parse_boolean,
    ("string", "float64", "none"): _parse_float,
    ("string", "float64", "quantity"): _parse_quantity,
    ("string", "object", "json"): _json_parser(dict),
    ("string", "array", "json"): _json_parser(list),
    ("int64", "string", "none"): lambda number: str(int(number)),
    ("int64", "bool", "none"): lambda number: number == 1,
    ("int64", "float64", "none"): float,
    ("bool", "string", "none"): lambda flag: "true" if flag else "false",
    ("bool", "int64", "none"): Int64,
    ("bool", "float64", "none"): float,
    ("float64", "string", "none"): positional,
    ("float64", "int64", "none"): truncate,
    ("float64", "bool", "none"): lambda number: number == 1,
}


def convert(value: Json, settings: Object) -> Json:
    source = type_name(value)
    target = "int64" if settings["toType"] == "int" else settings["toType"]
    if source == target:
        return value
    layout = settings.get("format") or "none"
    conversion = _CONVERSIONS.get((source, target, layout))
    if conversion is None:
        raise PatchError(f"there is no conversion from {source} to {target} with format {layout}")
    return conversion(value)
