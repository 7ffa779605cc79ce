"""YAML as lines that know their path. Keys are sorted, and kubectl reads it back unchanged."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from diffs.model.paths import Path
from diffs.model.values import Json

_UNPRINTABLE = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
)
_NEEDS_ESCAPE = re.compile(f"[{_UNPRINTABLE}]")
_PLAIN = re.compile(
    r"(?:[^\W\d]|[/($]|--?[^\W\d]|(?>\d[\w.]*?(?<![eE])[g-np-wyzG-NP-SU-WY/]))[^\n\t]*+\Z"
)
_BREAKS_PLAIN = re.compile(r": | #|[: ]\Z")
_OTHER_TYPES = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_LONGEST_SIMPLE_KEY = 1000


class Line(NamedTuple):
    """`path` is the innermost field that starts on the line, or the string that it is part of."""

    path: Path
    text: str


def yaml_lines(value: Json) -> list[Line]:
    if isinstance(value, dict | list) and value:
        return list(_block(value, (), "", ""))
    return [Line((), scalar(value))]


def to_yaml(value: Json) -> str:
    return "".join(f"{line.text}\n" for line in yaml_lines(value))


def scalar(value: Json) -> str:
    """A scalar, an empty map or an empty list on one line."""
    if isinstance(value, float):
        mantissa, marker, exponent = repr(value).partition("e")
        return f"{mantissa}.0e{exponent}" if marker and "." not in mantissa else repr(value)
    if not isinstance(value, str):
        return json.dumps(value)
    if (
        _PLAIN.match(value)
        and value.lower() not in _OTHER_TYPES
        and not _BREAKS_PLAIN.search(value)
        and not _NEEDS_ESCAPE.search(value)
    ):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _block(value: Json, path: Path, first: str, indent: str) -> Iterator[Line]:
    """`first` starts the first line, and may hold the dashes of enclosing lists."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, dict | list) and item:
                yield from _block(item, (*path, index), f"{first}- ", f"{indent}  ")
            else:
                yield from _leaf(item, (*path, index), f"{first}- ", indent)
            first = indent
        return
    for key in sorted(value):
        child, here, name = value[key], (*path, key), scalar(key)
        if len(name) > _LONGEST_SIMPLE_KEY:
            yield Line(here, f"{first}? {name}")
            first, name = indent, ""
        if isinstance(child, dict | list) and child:
            yield Line(here, f"{first}{name}:")
            inner = f"{indent}  " if isinstance(child, dict) else indent
            yield from _block(child, here, inner, inner)
        else:
            yield from _leaf(child, here, f"{first}{name}: ", indent)
        first = indent


def _leaf(value: Json, path: Path, start: str, indent: str) -> Iterator[Line]:
    is_block = isinstance(value, str) and "\n" in value and value.strip()
    if not is_block or _NEEDS_ESCAPE.search(value):
        yield Line(path, start + scalar(value))
        return
    width = "2" if value[0] in " \t\n" else ""
    ending = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    yield Line(path, f"{start}|{width}{ending}")
    for text in value.removesuffix("\n").split("\n"):
        yield Line(path, f"{indent}  {text}" if text else "")
