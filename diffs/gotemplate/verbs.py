"""One value under one of fmt's verbs."""

import math
from datetime import datetime
from typing import Final, NamedTuple

from diffs.gotemplate.errors import check_size
from diffs.gotemplate.floats import format_magnitude
from diffs.gotemplate.values import type_name
from diffs.model.values import Json

_ESCAPES: Final = dict(zip("\a\b\f\n\r\t\v\\", (f"\\{c}" for c in "abfnrtv\\"), strict=True))
_BASES: Final = {"v": "d", "d": "d", "b": "b", "o": "o", "O": "o", "x": "x", "X": "X"}
_PREFIXES: Final = {"b": "0b", "x": "0x", "X": "0X"}


class Spec(NamedTuple):
    verb: str = "v"
    flags: str = ""
    width: int = 0
    precision: int | None = None
    # `%#v`, which prints Go source.
    syntax: bool = False

    @classmethod
    def of(cls, verb: str, flags: str, width: int, precision: int | None) -> "Spec":
        """A negative width pads on the right. Under `%v`, # and + lose their usual meaning."""
        syntax = verb == "v" and "#" in flags
        if verb == "v":
            flags = flags.replace("#", "").replace("+", "")
        return cls(verb, flags + "-" if width < 0 else flags, abs(width), precision, syntax)

    @property
    def zero_padded(self) -> bool:
        return "0" in self.flags and "-" not in self.flags

    def pad(self, text: str, zeros: bool = True) -> str:
        if "-" in self.flags:
            return text.ljust(self.width)
        return text.rjust(self.width, "0" if zeros and "0" in self.flags else " ")

    def sign(self, negative: bool) -> str:
        return "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""


def format_value(value: Json, spec: Spec) -> str:
    if value is None:
        return spec.pad("<nil>") if spec.verb in "vT" else f"%!{spec.verb}(<nil>)"
    if spec.verb == "T":
        return spec.pad(type_name(value)[: spec.precision])
    text = None if spec.verb in "pw" else _formatted(value, spec)
    if text is None:
        return f"%!{spec.verb}({type_name(value)}={format_value(value, spec._replace(verb='v'))})"
    return text


def _formatted(value: Json, spec: Spec) -> str | None:
    """None when the verb does not suit the type."""
    if isinstance(value, bool):
        return spec.pad("true" if value else "false") if spec.verb in "tv" else None
    if isinstance(value, int):
        return _integer(value, spec)
    if isinstance(value, float):
        return _float(value, spec) if spec.verb in "vbgGxXfFeE" else None
    if isinstance(value, list | dict):
        return _collection(value, spec)
    if isinstance(value, datetime):
        return _string(f"{value.year:04d}-{value:%m-%d %H:%M:%S %z %Z}", spec)
    return _string(str(value), spec)


def _collection(value: list[Json] | dict[str, Json], spec: Spec) -> str:
    size = 0

    def element(item: Json) -> str:
        nonlocal size
        nil = "interface {}(nil)" if spec.syntax else "<nil>"
        text = nil if item is None else format_value(item, spec)
        size += len(text)
        check_size(size)
        return text

    if isinstance(value, dict):
        items = [f"{element(key)}:{element(value[key])}" for key in sorted(value)]
    else:
        items = [element(item) for item in value]
    if spec.syntax:
        return f"{type_name(value)}{{{', '.join(items)}}}"
    return f"{'map' if isinstance(value, dict) else ''}[{' '.join(items)}]"


def _string(text: str, spec: Spec) -> str | None:
    sharp = "#" in spec.flags
    if spec.verb in "xX":
        data = text.encode()[: spec.precision]
        prefix = "0x" if sharp and data else ""
        digits = data.hex(" ").replace(" ", " " + prefix) if " " in spec.flags else data.hex()
        return spec.pad((prefix + digits).upper() if spec.verb == "X" else prefix + digits)
    text = text[: spec.precision]
    if spec.verb == "q" and sharp and "`" not in text and text.replace("\t", "").isprintable():
        return spec.pad(f"`{text}`")
    if spec.verb == "q" or spec.syntax:
        return spec.pad(quote(text, ascii_only="+" in spec.flags))
    return spec.pad(text) if spec.verb in "sv" else None


def quote(text: str, mark: str = '"', ascii_only: bool = False) -> str:
    """strconv.Quote."""
    if text.isprintable() and not ascii_only:
        return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
    return mark + "".join(_escape(character, mark, ascii_only) for character in text) + mark


def _escape(character: str, mark: str, ascii_only: bool) -> str:
    if character == mark:
        return "\\" + mark
    if character in _ESCAPES:
        return _ESCAPES[character]
    code = ord(character)
    if character.isprintable() and (code < 0x80 or not ascii_only):
        return character
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _integer(number: int, spec: Spec) -> str | None:
    if spec.verb in "cqU":
        return _character(number, spec)
    if spec.verb not in _BASES:
        return None
    if spec.precision == 0 and number == 0:
        return spec.pad("", zeros=False)
    sign = spec.sign(number < 0)
    fill = spec.width - len(sign) if spec.zero_padded else 0
    digits = format(abs(number), _BASES[spec.verb])
    digits = digits.rjust(fill if spec.precision is None else spec.precision, "0")
    if "#" in spec.flags:
        octal = spec.verb in "oO" and not digits.startswith("0")
        digits = ("0" if octal else _PREFIXES.get(spec.verb, "")) + digits
    return spec.pad(sign + ("0o" if spec.verb == "O" else "") + digits, zeros=False)


def _character(code: int, spec: Spec) -> str:
    valid = 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF
    character = chr(code) if valid else "\ufffd"
    if spec.verb == "c":
        return spec.pad(character)
    if spec.verb == "q":
        return spec.pad(quote(character, "'", ascii_only="+" in spec.flags))
    shown = f" '{character}'" if "#" in spec.flags and valid and character.isprintable() else ""
    return spec.pad(f"U+{code % 2**64:0{max(spec.precision or 0, 4)}X}{shown}", zeros=False)


def _float(number: float, spec: Spec) -> str:
    if math.isnan(number):
        return spec.pad(spec.sign(False) + "NaN", zeros=False)
    sign = spec.sign(math.copysign(1, number) < 0)
    if math.isinf(number):
        return spec.pad((sign or "+") + "Inf", zeros=False)
    verb = "g" if spec.verb == "v" else spec.verb
    digits = format_magnitude(abs(number), verb, spec.precision, "#" in spec.flags)
    if spec.zero_padded:
        return sign + digits.rjust(spec.width - len(sign), "0")
    return spec.pad(sign + digits)
