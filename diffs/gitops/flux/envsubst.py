"""Fill variables into text by Flux's grammar, which resembles bash's."""

import re
from collections.abc import Callable
from typing import Final, TypeAlias

from diffs.gitops.flux.globs import compile_glob
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.model.errors import InputError, LimitError

# Gives a variable's value from its name, and from whether the expression has a default.
Lookup: TypeAlias = Callable[[str, bool], str]

_START: Final = re.compile(r"\$[${]")
_HEAD: Final = re.compile(r"#(\w+)|(\w+)(:[-=?+]|[:=]|[,^]{1,2}|/[/#%]?|##?|%%?)?")
_TEXT: Final = re.compile(r"(?:(?!\$\{)[^}])++")
_OFFSET: Final = re.compile(r"(?:(?!\$\{)[^:}])++")
_SOUGHT: Final = re.compile(r"(?:\$\$|\\[/\\]|(?!\$\{)[^/])++")
_REPLACEMENT: Final = re.compile(r"(?:\$\$|\\[/\\]|(?!\$\{)[^}])++")
_ESCAPE: Final = re.compile(r"\$(?=(\$))\$|\\([/\\])")
_COLONS: Final = re.compile(r":+")
_SLASHES: Final = re.compile(r"/+")
_CLOSE: Final = re.compile(r"\}")
_INTEGER: Final = re.compile(r"[-+]?[0-9]{1,18}")
_DEFAULTS: Final = frozenset({"=", ":=", ":-", ":?", ":+"})
_DEEPEST: Final = 50
# An API server takes no larger object.
_MOST_GROWTH: Final = 3 * 2**20
_LONGEST_TRIMMED: Final = 8192


def envsubst(text: str, lookup: Lookup) -> str:
    """Raise InputError where Flux would fail. The error quotes none of the text."""
    return _Expansion(text, lookup).run()


class _Expansion:
    def __init__(self, text: str, lookup: Lookup) -> None:
        self._text, self._lookup = text, lookup
        self._at = self._size = 0

    def run(self) -> str:
        pieces = []
        while start := _START.search(self._text, self._at):
            pieces.append(self._text[self._at : start.start()])
            self._at = start.end()
            pieces.append("$" if start[0] == "$$" else self._expression(1))
        return "".join(pieces) + self._text[self._at :]

    def _expression(self, depth: int) -> str:
        if depth > _DEEPEST:
            raise LimitError(f"variables are nested more than {_DEEPEST} deep")
        measured, name, operator = self._take(_HEAD).groups("")
        arguments = self._arguments(operator, depth)
        self._take(_CLOSE)
        value = self._lookup(measured or name, operator in _DEFAULTS)
        if operator in _DEFAULTS:
            result = value or "".join(arguments)
        elif (measured or operator) and any(MARKER in text for text in (value, *arguments)):
            result = tagged(value, operator, arguments)
        else:
            result = str(len(value.encode())) if measured else _apply(operator, value, arguments)
        self._size += len(result)
        _require_room(self._size)
        return result

    def _arguments(self, operator: str, depth: int) -> list[str]:
        found = []
        if operator in _DEFAULTS:
            while not self._is_closing():
                found.append(self._argument(_TEXT, depth))
        elif operator == ":":
            found.append(self._argument(_OFFSET, depth))
            if not self._is_closing():
                self._take(_COLONS)
                found.append(self._argument(_TEXT, depth))
        elif operator.startswith("/"):
            found.append(self._argument(_SOUGHT, depth))
            self._take(_SLASHES)
            if not self._is_closing():
                found.append(self._argument(_REPLACEMENT, depth))
        elif operator.startswith(("#", "%")):
            found.append(self._argument(_TEXT, depth))
        return found

    def _argument(self, pattern: re.Pattern[str], depth: int) -> str:
        if self._text.startswith("${", self._at):
            self._at += 2
            return self._expression(depth + 1)
        text = self._take(pattern)[0]
        return _ESCAPE.sub(r"\1\2", text) if pattern in (_SOUGHT, _REPLACEMENT) else text

    def _is_closing(self) -> bool:
        return self._text.startswith("}", self._at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := pattern.match(self._text, self._at)):
            raise InputError("Flux cannot read a ${...} here; write $${ to keep it as text")
        self._at = found.end()
        return found


def _require_room(size: int) -> None:
    if size > _MOST_GROWTH:
        raise LimitError(f"variables add more than {_MOST_GROWTH >> 20} MB of text")


def _apply(operator: str, value: str, arguments: list[str]) -> str:
    if operator in (",", ",,", "^", "^^"):
        end = len(value) if operator[1:] else 1
        change = str.lower if operator[0] == "," else str.upper
        return "".join(c if len(change(c)) > 1 else change(c) for c in value[:end]) + value[end:]
    if operator == ":":
        return _substring(value, arguments)
    if operator.startswith("/"):
        return _replaced(operator, value, *arguments)
    if operator.startswith("#"):
        return _trimmed(value, arguments[0], bool(operator[1:]))
    if operator.startswith("%"):
        # Flux reverses the pattern too, so a character class does not work at the end.
        return _trimmed(value[::-1], arguments[0][::-1], bool(operator[1:]))[::-1]
    return value


def _substring(value: str, arguments: list[str]) -> str:
    if not all(map(_INTEGER.fullmatch, arguments)):
        return value
    data = value.encode()
    start, length = (*map(int, arguments), len(data))[:2]
    start = max(len(data) + start, 0) if start < 0 else start
    if length < 0 and start + length < len(data):
        raise InputError("Flux cannot take a substring of negative length")
    return data[start : start + length].decode(errors="replace")


def _replaced(operator: str, value: str, old: str, new: str | None = None) -> str:
    if operator in ("/", "//"):
        times = value.count(old) if operator == "//" else 1
        _require_room(times * len(new or ""))
        return value.replace(old, new or "", times)
    if new is not None and operator == "/#" and value.startswith(old):
        return new + value.removeprefix(old)
    if new is not None and operator == "/%" and value.endswith(old):
        return value.removesuffix(old) + new
    return value


def _trimmed(value: str, pattern: str, is_greedy: bool) -> str:
    if max(len(value), len(pattern)) > _LONGEST_TRIMMED:
        raise LimitError(f"a variable of over {_LONGEST_TRIMMED:,} characters cannot be trimmed")
    ends, glob = range(1, len(value) + 1), compile_glob(pattern)
    found = (
        end for end in (reversed(ends) if is_greedy else ends) if glob.fullmatch(value, 0, end)
    )
    return value[next(found, 0) :]
