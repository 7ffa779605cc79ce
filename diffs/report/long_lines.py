"""Break a long line, such as minified JSON, into pieces that every format can show whole.

An edited line is broken at the same places on both sides. Each edit then lies in a short piece,
and the unchanged pieces between the edits fold away as unchanged lines do.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Final, TypeAlias

from rapidfuzz.distance import Postfix, Prefix

from diffs.model.lazy_regex import lazy
from diffs.model.values import SENSITIVE
from diffs.report.matching import stretches
from diffs.report.sides import Line

# A Markdown comment cuts lines at 300 characters.
LONGEST_LINE: Final = 280
_WORD = lazy(r"(?s).[^,;\s]{0,59}[,;\s]?")
# A piece ends after a separator if there is one. A whole new or deleted object has wider pieces.
_PIECE = lazy(r"(?s).{1,120}\Z|.{60,120}(?<=[,;\s])|.{120}")
_WIDE_PIECE = lazy(r"(?s).{1,1000}")
# Splits unchanged text into the context after one edit, a middle, and the context of the next.
_CONTEXTS = lazy(r"(?s)(.{15,45}?[,;\s]|.{30})(.{30,}[,;\s](?=.{15,45}\Z)|.{30,}(?=.{30}))(.+)")
_DEEPEST_INDENT: Final = 40

_Pair: TypeAlias = tuple[str, str]


def pieces(
    old: Line | None, new: Line | None, wide: bool = False
) -> Iterator[tuple[Line | None, Line | None]]:
    """Pair up the pieces of a changed line. A removed or added line has only one side."""
    if old and new:
        pairs = list(_aligned(old.text, new.text))
    else:
        left, right = (line.text if line else "" for line in (old, new))
        pairs = list(_side_by_side(left, right, _WIDE_PIECE if wide else _PIECE))
    return zip(_lines(old, [p[0] for p in pairs]), _lines(new, [p[1] for p in pairs]), strict=True)


def _aligned(old: str, new: str) -> Iterator[_Pair]:
    left = right = ""
    for alike, old_text, new_text in _spans(old, new):
        if alike and (parts := _CONTEXTS.fullmatch(old_text)):
            after_edit, middle, before_edit = parts.groups()
            if left == right:
                middle, left, right, after_edit = left + after_edit + middle, "", "", ""
            yield from _side_by_side(left + after_edit, right + after_edit)
            yield from _side_by_side(middle, middle)
            left = right = before_edit
        else:
            left, right = left + old_text, right + new_text
    yield from _side_by_side(left, right)


def _spans(old: str, new: str) -> Iterator[tuple[bool, str, str]]:
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    words = (_WORD.findall(text, head, len(text) - tail) for text in (old, new))
    yield True, old[:head], new[:head]
    for alike, left, right in stretches(next(words), next(words), str):
        yield alike, "".join(left), "".join(right)
    yield True, old[len(old) - tail :], new[len(new) - tail :]


def _side_by_side(old: str, new: str, pattern: re.Pattern[str] = _PIECE) -> Iterator[_Pair]:
    return zip_longest(pattern.findall(old), pattern.findall(new), fillvalue="")


def _lines(line: Line | None, texts: list[str]) -> Iterator[Line | None]:
    if line is None:
        yield from (None for _ in texts)
        return
    indent = " " * min(len(line.text) - len(line.text.lstrip(" -")), _DEEPEST_INDENT)
    # If a hidden value changed, only the pieces that hold a part of a placeholder are marked.
    start, reach, has_hidden = 0, len(SENSITIVE) - 1, SENSITIVE in line.text
    for text in texts:
        around = line.text[max(start - reach, 0) : start + len(text) + reach]
        masks_change = line.masks_change and (SENSITIVE in around or not has_hidden)
        shown = f"{indent}  … {text}" if start else text
        yield replace(line, text=shown, masks_change=masks_change) if text else None
        start += len(text)
