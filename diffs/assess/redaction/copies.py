"""Find the copies of known secrets in a text, however they are escaped or encoded.

Decoding the texts is cheaper than encoding the secrets, of which a plan may know thousands.
"""

import json
import re
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from typing import Final
from urllib.parse import unquote

from diffs.model.lazy_regex import lazy
from diffs.secrets.find_in_text import find_in_text
from diffs.secrets.syntax.base64_runs import base64_runs
from diffs.secrets.syntax.spans import Span
from diffs.secrets.values import is_name

# Shorter values, such as "1" or "dev", turn up everywhere by chance. Blanking those would garble
# the plan, and the gaps would give the value away.
_SHORTEST: Final = 4
_SHORTEST_WORD: Final = 6
_DISTINCTIVE: Final = 12
_FEW: Final = 40
_DEEPEST: Final = 3
_KEY_LINE: Final = 32
_LONGEST_PASSWORD: Final = 100

_JSON_ESCAPES = lazy(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]')
_URL_ESCAPES = lazy(r"%[0-7][0-9a-fA-F]|(?:%[89a-fA-F][0-9a-fA-F])+")
_INDENTED_BREAK = lazy(r"\r\n[ \t]*|\n[ \t]+")
_BASE64_LINE = lazy(rf"[A-Za-z0-9+/]{{{_KEY_LINE},}}=*")


class _Index:
    """Finds values by their first characters, so that thousands cost no more than a few."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = set(filter(_is_unlikely_by_chance, values))
        self._shortest = min(map(len, self.values), default=0)
        self._lengths: dict[str, set[int]] = {}
        for value in self.values:
            self._lengths.setdefault(value[:_SHORTEST], set()).add(len(value))

    def find(self, text: str) -> Iterator[Span]:
        for start in self._starts(text):
            for length in self._lengths[text[start : start + _SHORTEST]]:
                if start + length <= len(text) and text[start : start + length] in self.values:
                    yield start, start + length

    def _starts(self, text: str) -> list[int]:
        openings = self._lengths
        if len(openings) > _FEW:
            last = len(text) - self._shortest
            return [i for i in range(last + 1) if text[i : i + _SHORTEST] in openings]
        starts = []
        for opening in openings:
            start = -1
            while (start := text.find(opening, start + 1)) >= 0:
                starts.append(start)
        return starts


class Copies:
    def __init__(self, secrets: Collection[str], public: Collection[str]) -> None:
        known = [*secrets, *(part for secret in secrets for part in _parts(secret))]
        known += [form for value in known for form in _made_from(value)]
        # The base64 of a short value may pass for a word, which is not decoded.
        short = (value.encode(errors="replace") for value in known if _SHORTEST <= len(value) < 24)
        known += [b64encode(value + end).decode() for value in short for end in (b"", b"\n")]
        self._files = [value for value in known if "\n" in value.rstrip()]
        lines = (value.strip() for value in known if "\n" not in value.rstrip())
        self._lines = _Index(line for line in lines if line not in public)
        self.numbers = set(filter(str.isdigit, self._lines.values))

    def find(self, text: str, depth: int = 0) -> list[Span]:
        if len(text) < _SHORTEST or not (self._files or self._lines.values):
            return []
        spans = self.find_verbatim(text)
        if self._files:
            spans += self._in_files(text)
        if depth == _DEEPEST:
            return spans

        def deeper(decoded: str) -> list[Span]:
            return self.find(decoded, depth + 1)

        if "\\" in text:
            spans += _in_decoded(text, _JSON_ESCAPES, lambda e: json.loads(f'"{e}"'), deeper)
        if "%" in text:
            spans += _in_decoded(text, _URL_ESCAPES, unquote, deeper)
        spans += (span for span, decoded in base64_runs(text) if deeper(decoded))
        return spans

    def find_verbatim(self, text: str) -> list[Span]:
        return [span for span in self._lines.find(text) if not _is_part_of_word(text, *span)]

    def _in_files(self, text: str) -> Iterator[Span]:
        """Find a secret of several lines with any indentation, or one line of a key."""
        if "\n" in text:
            yield from self._whole_files.find(text)
            yield from _in_decoded(text, _INDENTED_BREAK, lambda _: "\n", self._whole_files.find)
        for run in _BASE64_LINE.finditer(text):
            if hash(run[0][:_KEY_LINE]) in self._key_lines:
                yield run.span()

    # These two are large and often not needed, so they are built on first use.
    @cached_property
    def _whole_files(self) -> _Index:
        return _Index(_INDENTED_BREAK.sub("\n", file.strip()) for file in self._files)

    @cached_property
    def _key_lines(self) -> set[int]:
        lines = (line.strip() for file in self._files for line in file.split("\n"))
        return {hash(line[:_KEY_LINE]) for line in lines if _BASE64_LINE.fullmatch(line)}


def _parts(secret: str) -> list[str]:
    """List the secrets inside a secret, such as the password of a URL."""
    has_syntax = any(map(secret.__contains__, ": \n")) or "=" in secret.rstrip("=")
    if not has_syntax or secret.startswith("-----BEGIN"):
        return []
    return [secret[start:end] for start, end in find_in_text(secret)]


def _made_from(secret: str) -> list[str]:
    """List what templates commonly make of a password. A word in another case is no copy."""
    if not _SHORTEST_WORD <= len(secret) <= _LONGEST_PASSWORD:
        return []
    digest = sha256(secret.encode(errors="replace")).hexdigest()
    is_distinctive = len(secret) >= _DISTINCTIVE and not is_name(secret)
    return [digest, secret.upper(), secret.lower()] if is_distinctive else [digest]


def _in_decoded(
    text: str,
    escapes: re.Pattern[str],
    decode: Callable[[str], str],
    find: Callable[[str], Iterable[Span]],
) -> list[Span]:
    """Search the text with its escapes decoded, and map what is found back to the text."""
    decoded, count = escapes.subn(lambda escape: decode(escape[0]), text)
    spans = list(find(decoded)) if count else []
    if not spans:
        return []
    origins: list[int] = []
    position = 0
    for escape in escapes.finditer(text):
        origins += range(position, escape.start())
        origins += [escape.start()] * len(decode(escape[0]))
        position = escape.end()
    origins += range(position, len(text) + 1)
    # A run of escapes is hidden whole, even if the secret ends in the middle of it.
    return [(origins[a], origins[bisect_right(origins, origins[b - 1])]) for a, b in spans]


def _is_unlikely_by_chance(value: str) -> bool:
    if value in ("password", "secret"):
        return False  # Every flag and field of that name would be blanked.
    is_plain = value.isalpha() or value.replace(".", "").isdigit()
    return len(value) >= (_SHORTEST_WORD if is_plain else _SHORTEST)


def _is_part_of_word(text: str, start: int, end: int) -> bool:
    found = text[start:end]
    is_plain = len(found) < _DISTINCTIVE and (found.isalpha() or found.isdigit())
    return is_plain and (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
