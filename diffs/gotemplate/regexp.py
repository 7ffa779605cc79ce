"""Go's regexp package on RE2, which has the same syntax and never backtracks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from diffs.gotemplate.errors import TemplateError, check_search, check_size
from diffs.model.limits import MEGABYTE
from diffs.model.regexp import PatternError, compile_re2

_REFERENCE = re.compile(rb"\$(?:(\$)|\{(\w+)\}|(\w+))")
# For successive searches. Each may scan all the rest of the text, though few do.
_MAX_WORK = 2_000_000_000


class Regexp:
    def __init__(self, pattern: str) -> None:
        try:
            self._compiled = compile_re2(pattern.encode(), 2 * MEGABYTE)
        except PatternError:
            raise TemplateError("the regular expression is not valid RE2") from None
        # In instructions.
        self.size: int = self._compiled.programsize

    def groups(self, text: str) -> list[str] | None:
        """The first match and its groups. An unused group is empty."""
        for match in self._matches(text.encode()):
            return [_text(match.group(n) or b"") for n in range(self._compiled.groups + 1)]
        return None

    def find_all(self, text: str, limit: int) -> list[str]:
        matches = islice(self._matches(text.encode()), limit if limit >= 0 else None)
        return [_text(match.group()) for match in matches]

    def replace_all(self, text: str, replacement: str, literal: bool) -> str:
        data, template = text.encode(), replacement.encode()
        result, end = bytearray(), 0
        for match in self._matches(data):
            check_size(len(result) + len(template) + template.count(b"$") * len(match.group()))
            result += data[end : match.start()]
            result += template if literal else self._expand(template, match)
            end = match.end()
        return _text(bytes(result) + data[end:])

    def split(self, text: str, limit: int) -> list[str]:
        if limit == 0:
            return []
        if self._compiled.pattern and not text:
            return [""]
        data = text.encode()
        parts: list[str] = []
        begin = end = 0
        for match in self._matches(data):
            if 0 < limit <= len(parts) + 1:
                break
            end = match.start()
            if match.end():
                parts.append(_text(data[begin:end]))
            begin = match.end()
        return parts if end == len(data) else [*parts, _text(data[begin:])]

    def _matches(self, data: bytes) -> Iterator[Any]:
        """Successive matches, without an empty one that touches the previous."""
        check_search(len(data) * self.size)
        position, previous_end, work = 0, -1, 0
        while position <= len(data):
            work += (len(data) - position) * self.size + 10_000
            check_search(work, _MAX_WORK)
            match = self._compiled.search(data, position)
            if match is None:
                return
            if match.end() != previous_end:
                yield match
            previous_end = position = match.end()
            if match.start() == position:
                position += 1
                while position < len(data) and data[position] & 0xC0 == 0x80:
                    position += 1

    def _expand(self, template: bytes, match: Any) -> bytes:
        def group(reference: re.Match[bytes]) -> bytes:
            if reference[1]:
                return b"$"
            name = reference[2] or reference[3]
            numbered = name.isdigit() and len(name) < 9 and (name == b"0" or name[:1] != b"0")
            number = int(name) if numbered else self._compiled.groupindex.get(name)
            exists = number is not None and number <= self._compiled.groups
            return (match.group(number) or b"") if exists else b""

        return _REFERENCE.sub(group, template)


@lru_cache(maxsize=64)
def compile_regexp(pattern: str) -> Regexp:
    return Regexp(pattern)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
