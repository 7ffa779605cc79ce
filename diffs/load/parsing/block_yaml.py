"""A quick reader for the plain block YAML that most manifests are written in.

Manifests repeat the same lines, so each distinct line is analysed once. On anything out of the
ordinary, faults included, it gives up and libyaml reads the document.
"""

import re
from typing import Final, TypeAlias

from diffs.load.parsing.parsed import ITEM_DEPTH, Parsed
from diffs.load.parsing.scalars import Dialect, ScalarError
from diffs.model.values import Json

# The second form is for managedFields, as in `k:{"name":"web"}`.
_KEY: Final = r'[A-Za-z_/.][\w./:-]{0,200}|[kv]:[{"][!-~]{0,200}'
_LINE = re.compile(
    rf"(?P<indent> *)(?P<dash>- )?(?:(?P<key>{_KEY}):(?: +|\Z))?(?P<rest>.*)",
    re.ASCII,
)
_PLAIN = re.compile(r"(?:[\w/$(+]|[.-][\w/-]|\.\./)(?:[^ :]++|:(?=[^ ])| ++(?=[^#]))*+\Z")
_QUOTED = re.compile(r""""([^"\\]*)"\Z|'([^']*)'\Z""")
_MOST_LINES_KEPT: Final = 100_000
# The top level, a map that starts after a dash, and a `{}` in that map pass no check of the depth.
_UNCOUNTED_LEVELS: Final = 3

# What follows a key or a dash, when it is not a scalar.
_NESTED: Final = "nested"
_EMPTY_MAP: Final = "{}"
_EMPTY_LIST: Final = "[]"
_LITERALS: Final = ("|", "|-")


class _UnusualError(Exception):
    pass


# The level, key, special form and value. The level is twice the column, plus one for a dash, since
# a list may start in its key's column. A plain tuple, as a named one is much slower to unpack.
_Line: TypeAlias = tuple[int, str | None, str | None, Json]
_BLANK: Final[_Line] = (-1, None, None, None)


class BlockReader:
    """Reads plain block YAML. With `share`, equal sets of managed fields become one object."""

    def __init__(self, dialect: Dialect, max_depth: int, share: bool = False) -> None:
        self._dialect = dialect
        self._max_depth = max_depth
        self._lines: dict[str, _Line] = {}
        self._shared_key = "fieldsV1" if share else ""
        self._blocks: dict[tuple[int, str], Json] = {}

    def read(self, text: str) -> Parsed | None:
        """Parse a map or a list in plain block style. Return None for any other document."""
        if len(self._lines) > _MOST_LINES_KEPT:
            self._lines.clear()
            self._blocks.clear()
        if len(text) > _MOST_LINES_KEPT and text.count("\n") > len(text) // 4:
            return None  # A list of so many blank lines would take many times the text's memory.
        if self._max_depth < _UNCOUNTED_LEVELS:
            return None
        try:
            return self._read(text.split("\n"), self._max_depth - _UNCOUNTED_LEVELS)
        except (_UnusualError, ScalarError):
            return None

    def _read(self, lines: list[str], deepest: int) -> Parsed:  # noqa: C901 - calls are slow.
        known = self._lines
        is_list = lines[0].startswith("- ")
        parsed = Parsed([] if is_list else {}, is_plain_block=True)
        here, here_level = parsed.value, int(is_list)
        around: list[tuple[Json, int]] = []
        open_key: str | None = None
        resume_at = 0
        for number, text in enumerate(lines):
            if number < resume_at:
                continue
            level, key, special, value = known.get(text) or self._analyse(text)
            if level < 0:
                parsed.line += not parsed.value
                continue
            if level != here_level:
                if open_key is not None and level > here_level:
                    around.append((here, here_level))
                    here[open_key] = [] if level & 1 else {}
                    here, here_level = here[open_key], level
                while level < here_level and around:
                    here, here_level = around.pop()
                if level != here_level or len(around) > deepest:
                    raise _UnusualError
            if level & 1 and key is not None:
                around.append((here, here_level))
                here.append({})
                here, here_level = here[-1], level + 3
                if len(around) <= ITEM_DEPTH:
                    parsed.item_lines[id(here)] = number
            open_key = None
            if special is None:
                pass
            elif special is _NESTED and key != self._shared_key:
                open_key = key
            elif special is _NESTED:
                room = deepest - len(around) - 1
                value, resume_at = self._shared(lines, number + 1, here_level // 2, room)
            elif special in _LITERALS:
                value, resume_at = self._literal(lines, number + 1, here_level // 2, special)
            else:
                value = {} if special == _EMPTY_MAP else []
            if key is None:
                here.append(value)
            elif key in here:
                raise _UnusualError
            else:
                here[key] = value
        if not parsed.value:
            raise _UnusualError
        return parsed

    def _analyse(self, text: str) -> _Line:
        found = _LINE.fullmatch(text)
        if found is None or not text.isprintable():
            raise _UnusualError
        indent, dash, key, rest = found.groups()
        level, plain = 2 * len(indent) + bool(dash), self._dialect.plain
        if not dash and key is None:
            if rest[:1] not in ("", "#"):
                raise _UnusualError
            line = _BLANK
        elif key is not None and (type(plain(key)) is not str or key.endswith(":")):
            raise _UnusualError
        elif key is not None and not rest:
            line = (level, key, _NESTED, plain(""))
        elif rest in (_EMPTY_MAP, _EMPTY_LIST, *_LITERALS):
            line = (level, key, rest, None)
        elif quoted := _QUOTED.match(rest):
            line = (level, key, None, self._string(quoted[1] or quoted[2] or ""))
        elif _PLAIN.match(rest):
            line = (level, key, None, plain(rest))
        else:
            raise _UnusualError
        self._lines[text] = line
        return line

    def _shared(self, lines: list[str], start: int, column: int, room: int) -> tuple[Json, int]:
        """Read a map of managed fields once: they are half of a snapshot, and few differ."""
        width, end = _block(lines, start, column)
        text = "\n".join(lines[start:end])
        if (room, text) not in self._blocks:
            block = [*(line[width:] for line in lines[start:end]), ""]
            self._blocks[room, text] = self._read(block, room).value
        return self._blocks[room, text], end

    def _literal(self, lines: list[str], start: int, column: int, style: str) -> tuple[Json, int]:
        """A block scalar under a key or dash in `column`, and the number of the line after it."""
        width, end = _block(lines, start, column)
        body = [line[width:] for line in lines[start:end]]
        if not "".join(body).isprintable():
            raise _UnusualError
        return self._string("\n".join(body).rstrip("\n") + ("\n" if style == "|" else "")), end

    def _string(self, text: str) -> Json:
        return self._dialect.quoted(text) if self._dialect.quoted else text


def _block(lines: list[str], start: int, column: int) -> tuple[int, int]:
    """The indentation of what lies under a key or dash in `column`, and where that ends."""
    first = lines[start] if start < len(lines) else ""
    width = len(first) - len(first.lstrip(" "))
    if width <= column or width == len(first):
        raise _UnusualError
    margin, end, count = " " * width, start, len(lines)
    while end < count and (lines[end].startswith(margin) or not lines[end]):
        end += 1
    ends_cleanly = lines[end].strip() if end < count else not lines[-1]
    if not ends_cleanly:
        raise _UnusualError
    return width, end
