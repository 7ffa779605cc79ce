"""Go's fmt.Sprintf and Sprint. As in Go, a mistake in a format lands in the output."""

import re
from collections.abc import Sequence

from diffs.gotemplate.errors import check_size
from diffs.gotemplate.values import type_name
from diffs.gotemplate.verbs import Spec, format_value
from diffs.model.values import Json

_FLAGS = re.compile(r"[#0+\- ]*")
_DIGITS = re.compile(r"[0-9]*")
_MAX_WIDTH = 1_000_000
_DEFAULT = Spec()


def to_text(value: Json) -> str:
    """`%v`."""
    return value if isinstance(value, str) else format_value(value, _DEFAULT)


def sprint(*values: Json) -> str:
    parts = []
    for index, value in enumerate(values):
        if index and not isinstance(value, str) and not isinstance(values[index - 1], str):
            parts.append(" ")
        parts.append(to_text(value))
    return "".join(parts)


def sprintf(layout: str, *values: Json) -> str:
    # Most formats only put strings into text.
    if layout.count("%") == layout.count("%s") == len(values) and set(map(type, values)) == {str}:
        check_size(len(layout) + sum(map(len, values)))
        return layout % values
    return _Printer(layout, values).run()


class _Printer:
    def __init__(self, layout: str, values: Sequence[Json]) -> None:
        self._layout = layout
        self._values = values
        self._at = 0
        self._last_bracket = layout.rfind("]")
        self._next = 0
        self._reordered = False
        self._bad_index = False
        self._parts: list[str] = []
        self._size = 0

    def run(self) -> str:
        while (percent := self._layout.find("%", self._at)) >= 0:
            self._write(self._layout[self._at : percent])
            self._at = percent + 1
            self._directive()
        self._write(self._layout[self._at :])
        if not self._reordered and (extra := self._values[self._next :]):
            named = ("<nil>" if v is None else f"{type_name(v)}={to_text(v)}" for v in extra)
            self._write(f"%!(EXTRA {', '.join(named)})")
        return "".join(self._parts)

    def _write(self, text: str) -> None:
        self._size += len(text)
        check_size(self._size)
        self._parts.append(text)

    def _directive(self) -> None:
        self._bad_index = False
        flags = self._scan(_FLAGS)
        width, indexed = self._width()
        precision = None
        if self._at + 1 < len(self._layout) and self._accept("."):
            self._bad_index |= indexed
            precision, indexed = self._precision()
        if not indexed:
            self._index()
        verb = self._layout[self._at : self._at + 1]
        self._at += 1
        if not verb:
            self._write("%!(NOVERB)")
        elif verb == "%":
            self._write("%")
        elif self._bad_index:
            self._write(f"%!{verb}(BADINDEX)")
        elif self._next >= len(self._values):
            self._write(f"%!{verb}(MISSING)")
        else:
            spec = Spec.of(verb, flags, width, precision)
            self._write(format_value(self._values[self._next], spec))
            self._next += 1

    def _width(self) -> tuple[int, bool]:
        """The width, and whether an argument index is still waiting to be used."""
        indexed = self._index()
        if self._accept("*"):
            width = self._number_argument()
            if width is None:
                self._write("%!(BADWIDTH)")
            return width or 0, False
        width = self._number()
        self._bad_index |= indexed and width is not None
        return width or 0, indexed

    def _precision(self) -> tuple[int | None, bool]:
        indexed = self._index()
        if not self._accept("*"):
            return self._number() or 0, indexed
        precision = self._number_argument()
        if precision is None or precision < 0:
            self._write("%!(BADPREC)")
            return None, False
        return precision, False

    def _index(self) -> bool:
        if not self._accept("["):
            return False
        self._reordered = True
        close = self._layout.find("]", self._at, self._last_bracket + 1)
        if close < 0 or self._at + 2 > len(self._layout):
            self._bad_index = True
            return False
        digits = self._layout[self._at : close]
        self._at = close + 1
        is_number = digits.isascii() and digits.isdecimal() and len(digits) < 8
        if is_number and 1 <= int(digits) <= len(self._values):
            self._next = int(digits) - 1
        else:
            self._bad_index = True
        return is_number

    def _number(self) -> int | None:
        digits = self._scan(_DIGITS)
        significant = digits.lstrip("0") or "0"
        if len(significant) > 8 or int(significant) // 10 > _MAX_WIDTH:
            self._at = len(self._layout)
            return None
        return int(significant) if digits else None

    def _number_argument(self) -> int | None:
        if self._next >= len(self._values):
            return None
        value = self._values[self._next]
        self._next += 1
        is_integer = isinstance(value, int) and not isinstance(value, bool)
        return int(value) if is_integer and abs(value) <= _MAX_WIDTH else None

    def _accept(self, character: str) -> bool:
        found = self._layout.startswith(character, self._at)
        self._at += found
        return found

    def _scan(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._layout, self._at)
        text = match[0] if match else ""
        self._at += len(text)
        return text
