"""Write YAML as lines, each with its path. Keys are sorted, and kubectl reads the same values."""

import json
import re
from functools import lru_cache
from typing import TypeAlias

from diffs.model.paths import Path
from diffs.model.values import Json

_UNPRINTABLE = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
)
_NEEDS_ESCAPE = re.compile(f"[{_UNPRINTABLE}]")
_PLAIN = re.compile(
    r"(?:[^\W\d]|[/($]|\.\Z|--?[^\W\d]|(?>\d[\w.]*?(?<![eE])[g-np-wyzG-NP-SU-WY/]))[^\n\t]*+\Z"
)
_BREAKS_PLAIN = re.compile(r": | #|[: ]\Z")
_OTHER_TYPES = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_LONGEST_SIMPLE_KEY = 1000
_LONGEST_CACHED = 100

# The path of the innermost field that starts on the line or spans it, and the line's text.
Line: TypeAlias = tuple[Path, str]


def yaml_lines(value: Json) -> list[Line]:
    if not (isinstance(value, dict | list) and value):
        return [((), scalar(value))]
    lines: list[Line] = []
    _block(value, (), "", "", lines)
    return lines


def to_yaml(value: Json) -> str:
    return "\n".join([text for _, text in yaml_lines(value)]) + "\n"


def scalar(value: Json) -> str:
    """Write a scalar, an empty map or an empty list on one line."""
    if isinstance(value, float):
        mantissa, marker, exponent = repr(value).partition("e")
        return f"{mantissa}.0e{exponent}" if marker and "." not in mantissa else repr(value)
    if not isinstance(value, str):
        return str(value) if type(value) is int else json.dumps(value)
    return _short_text(value) if len(value) < _LONGEST_CACHED else _text(value)


def _text(value: str) -> str:
    if (
        _PLAIN.match(value)
        and value.lower() not in _OTHER_TYPES
        and not _BREAKS_PLAIN.search(value)
        and not _NEEDS_ESCAPE.search(value)
    ):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


_short_text = lru_cache(maxsize=4096)(_text)


def _block(value: Json, path: Path, first: str, indent: str, lines: list[Line]) -> None:
    """`first` starts the first line, and may hold the dashes of enclosing lists."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            write = _block if isinstance(item, (dict, list)) and item else _leaf
            write(item, (*path, index), f"{first}- ", f"{indent}  ", lines)
            first = indent
        return
    deeper = f"{indent}  "
    for key in sorted(value):
        child, here, name = value[key], (*path, key), _short_text(key)
        if len(name) > _LONGEST_SIMPLE_KEY:
            lines.append((here, f"{first}? {name}"))
            first, name = indent, ""
        if type(child) is str and len(child) < _LONGEST_CACHED and "\n" not in child:
            lines.append((here, f"{first}{name}: {_short_text(child)}"))  # The usual case.
        elif isinstance(child, (dict, list)) and child:
            lines.append((here, f"{first}{name}:"))
            inner = deeper if isinstance(child, dict) else indent
            _block(child, here, inner, inner, lines)
        else:
            _leaf(child, here, f"{first}{name}: ", deeper, lines)
        first = indent


def _leaf(value: Json, path: Path, start: str, indent: str, lines: list[Line]) -> None:
    is_block = isinstance(value, str) and "\n" in value and value.strip()
    if not is_block or _NEEDS_ESCAPE.search(value):
        lines.append((path, start + scalar(value)))
        return
    width = "2" if value[0] in " \t\n" else ""
    ending = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    lines.append((path, f"{start}|{width}{ending}"))
    lines += ((path, text and indent + text) for text in value.removesuffix("\n").split("\n"))
