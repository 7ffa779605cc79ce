"""Kubernetes resource quantities, such as `100m` and `1.5Gi`."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from diffs.model.values import Json

_SYNTAX = re.compile(r"([+-]?)(\d{0,99})(?:\.(\d{0,99}))?([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,3})?")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_DECIMAL_SUFFIX = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_LARGEST = 2**63 - 1
NANO = 9
MILLI = 3


def parse_quantity(value: Json) -> Fraction | None:
    """The exact amount, or None if `value` is not a quantity."""
    return _amount(str(value).strip()) if type(value) in (str, int, float) else None


def canonical_quantity(value: Json, places: int = NANO) -> str | None:
    """The spelling that the API server stores, rounded up to `places` decimals."""
    return _canonical(str(value).strip(), places) if type(value) in (str, int, float) else None


def _parts(text: str) -> tuple[str, ...] | None:
    match = _SYNTAX.fullmatch(text) if text and text.isascii() else None
    return match.groups("") if match else None


def _exponent(suffix: str) -> int:
    return _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])


@lru_cache(maxsize=4096)
def _amount(text: str) -> Fraction | None:
    parts = _parts(text)
    if parts is None:
        return None
    sign, whole, decimals, suffix = parts
    amount = Fraction(int(whole + decimals or "0"), 10 ** len(decimals))
    if suffix.endswith("i"):
        amount = min(amount * 1024 ** _BINARY.index(suffix), Fraction(_LARGEST))
    else:
        amount *= Fraction(10) ** _exponent(suffix)
    return -amount if sign == "-" else amount


@lru_cache(maxsize=4096)
def _canonical(text: str, places: int) -> str | None:
    parts, amount = _parts(text), _amount(text)
    if parts is None or amount is None:
        return None
    sign, whole, decimals, suffix = parts
    units = math.ceil(abs(amount) * 10**places)
    if units == 0:
        return "0"
    sign = sign.strip("+")
    if not suffix.endswith("i"):
        exact = units == abs(amount) * 10**places
        if exact and _kept_as_written(whole.lstrip("0"), decimals, suffix):
            return text
        return sign + _in_decimal(units, -places, scientific=suffix not in _DECIMAL)
    count, fraction = divmod(units, 10**places)
    if fraction or count < 1024:
        return sign + _in_decimal(units, -places, scientific=False)
    power = min(((count & -count).bit_length() - 1) // 10, len(_BINARY) - 1)
    return f"{sign}{count >> 10 * power}{_BINARY[power]}"


def _kept_as_written(whole: str, decimals: str, suffix: str) -> bool:
    """The server does not respell what looks canonical at a glance, such as `1.500`."""
    digits = whole + decimals
    aligned = (_exponent(suffix) - len(decimals)) % 3 == 0
    return bool(whole) and aligned and len(digits) <= 18 and not digits.endswith("000")


def _in_decimal(units: int, exponent: int, scientific: bool) -> str:
    while units % 1000 == 0 and (scientific or exponent < _DECIMAL["E"]):
        units //= 1000
        exponent += 3
    return (
        f"{units}e{exponent}" if scientific and exponent else f"{units}{_DECIMAL_SUFFIX[exponent]}"
    )
