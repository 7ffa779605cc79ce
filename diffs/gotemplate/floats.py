"""Go's strconv for float64."""

import math
import re
from decimal import Decimal

_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_HEXADECIMAL = re.compile(
    r"[+-]?0x([\da-f]+(\.[\da-f]*)?|\.[\da-f]+)p[+-]?\d+", re.ASCII | re.IGNORECASE
)
_SPECIAL = re.compile(r"[+-]?inf(inity)?|nan", re.ASCII | re.IGNORECASE)
_SEPARATOR = re.compile(r"(?<=\d)_(?=\d)", re.ASCII)


def parse_float(text: str) -> float | None:
    """ParseFloat, with None for its errors."""
    if _SPECIAL.fullmatch(text):
        return float(text)
    text = _SEPARATOR.sub("", text)
    if _DECIMAL.fullmatch(text):
        return number if math.isfinite(number := float(text)) else None
    try:
        return float.fromhex(text) if _HEXADECIMAL.fullmatch(text) else None
    except OverflowError:
        return None


def positional(number: float) -> str:
    """The shortest digits that identify `number`, never with an exponent."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    return format(Decimal(repr(number)), "f").removesuffix(".0")


def format_magnitude(number: float, verb: str, precision: int | None, sharp: bool) -> str:
    """A finite number that is not negative, under one of fmt's float verbs."""
    if verb in "GEX":
        return format_magnitude(number, verb.lower(), precision, sharp).upper()
    if verb == "b":
        fraction, exponent = math.frexp(number) if number else (0.0, -1021)
        return f"{int(fraction * 2**53)}p{exponent - 53:+d}"
    if verb == "x":
        return _hexadecimal(number, precision)
    if verb == "g" and precision is None and not sharp:
        return _shortest(number)
    return format(number, f"{'#' if sharp else ''}.{6 if precision is None else precision}{verb}")


def _shortest(number: float) -> str:
    if number == 0 or 1e-4 <= number < 1e6:
        return repr(number).removesuffix(".0")
    digits = repr(number).partition("e")[0].replace(".", "").strip("0")
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip(".")
    return f"{mantissa}e{Decimal(repr(number)).adjusted():+03d}"


def _hexadecimal(number: float, precision: int | None) -> str:
    fraction, exponent = math.frexp(number) if number else (0.0, 1)
    places = 13 if precision is None else min(precision, 13)
    scaled = round(fraction * 2 * 16**places)
    if scaled == 2 * 16**places:
        scaled, exponent = scaled // 2, exponent + 1
    digits = f"{scaled:0{places + 1}x}"
    tail = digits[1:].rstrip("0") if precision is None else digits[1:].ljust(precision, "0")
    return f"0x{digits[0]}{'.' if tail else ''}{tail}p{exponent - 1:+03d}"
