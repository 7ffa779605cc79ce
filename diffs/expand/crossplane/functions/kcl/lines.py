"""Find the lines of a KCL program that set a field. KCL does not say, so go by their text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from diffs.expand.crossplane.functions.opaque.calls import Explanation
from diffs.model.paths import Path, get_at
from diffs.model.provenance import Cause
from diffs.model.values import dig

# A key or a variable that is given a value. Of `a.b = 1`, both names count.
_ASSIGNED: Final = re.compile(r"""(?:"([^"\n]+)"|'([^'\n]+)'|([\w$.]+))\s*(?:\+?=(?!=)|:)""")
_VARIABLE: Final = re.compile(r"\s*(\w+)\s*(?::[^=\n]+)?=(?!=)")
_WORD: Final = re.compile(r"[\w-]+")
_MOST_DEFINITIONS: Final = 6
_LONGEST_LITERAL: Final = 200


class _Line(NamedTuple):
    file: str
    number: int
    text: str


class KclLines:
    def __init__(self, texts: Mapping[str, str], place: Callable[[str, int], Cause]) -> None:
        self._texts, self._place = texts, place
        self._find = lru_cache(maxsize=1024)(self._search)

    def explain(self, explanation: Explanation, path: Path) -> Iterator[Cause]:
        """Yield the line, the variables that hold the value, and the inputs that they read."""
        value = get_at(explanation.body, path)
        literal = "" if isinstance(value, dict | list) else str(value)[:_LONGEST_LITERAL]
        keys = tuple(step for step in path if isinstance(step, str))
        kind = str(dig(explanation.body, "kind") or "")
        lines, words = self._find(explanation.name, kind, keys, literal)
        sources = list(explanation.inputs(value, words)) if path else []
        first = self._place(*lines[0][:2]) if lines else self._place("", 0)
        yield replace(first, source=", ".join(name for name, _ in sources) or None)
        yield from (self._place(line.file, line.number) for line in lines[1:])
        yield from (cause for _, causes in sources for cause in causes)

    def _search(
        self, name: str, kind: str, keys: tuple[str, ...], literal: str
    ) -> tuple[list[_Line], frozenset[str]]:
        starts = self._starts(name, kind)
        candidates = next(filter(None, map(self._assignments.get, reversed(keys))), [])
        if not candidates:
            return [self._lines[index] for index in starts[:1]], frozenset()

        def rank(index: int) -> tuple[bool, int]:
            # A resource's fields mostly follow the line that names it.
            distances = (index - s if index >= s else 4 * (s - index) for s in starts)
            return not _has(self._lines[index].text, literal), min(distances, default=index)

        chosen = self._statement(min(candidates, key=rank))
        used = self._definitions_used(chosen)
        holders = [line for line in (*chosen[1:], *used) if _has(line.text, literal)]
        words = frozenset(word for line in (*chosen, *used) for word in _WORD.findall(line.text))
        return [chosen[0], *holders[:2]], words

    def _starts(self, name: str, kind: str) -> list[int]:
        """Find the lines that name a resource, or else its kind."""
        for text in filter(None, (name, kind)):
            pattern = re.compile(rf"""["'.\s]{re.escape(text)}(["']|\s*\{{)""")
            if found := [i for i, line in enumerate(self._lines) if pattern.search(line.text)]:
                return found
        return []

    def _statement(self, index: int) -> list[_Line]:
        """Give a line, and those that are indented below it."""
        first, end = self._lines[index], index + 1
        while end < len(self._lines) and _indent(self._lines[end].text) > _indent(first.text):
            end += 1
        return self._lines[index:end]

    def _definitions_used(self, lines: list[_Line]) -> list[_Line]:
        found, seen = list(lines), set[str]()
        for line in found:
            value = line.text.partition("=")[2] or line.text
            for word in re.findall(r"(?<![\w.\"'])\w+", value):
                if word in self._variables and word not in seen and len(seen) < _MOST_DEFINITIONS:
                    seen.add(word)
                    found += (one for i in self._variables[word] for one in self._statement(i))
        return [line for line in found[len(lines) :] if line not in lines]

    @cached_property
    def _lines(self) -> list[_Line]:
        return [
            _Line(file, number, line)
            for file, text in self._texts.items()
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip() and not line.lstrip().startswith("#")
        ]

    @cached_property
    def _assignments(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, line in enumerate(self._lines):
            for double, single, bare in _ASSIGNED.findall(line.text[:1000]):
                for key in bare.replace("$", "").split(".") if bare else [double or single]:
                    found[key].append(index)
        return dict(found)

    @cached_property
    def _variables(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, line in enumerate(self._lines):
            assigned = _VARIABLE.match(line.text)
            # An indented name without an underscore is most likely a key.
            if assigned and (assigned[1].startswith("_") or not _indent(line.text)):
                found[assigned[1]].append(index)
        return dict(found)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _has(text: str, literal: str) -> bool:
    return bool(literal) and bool(re.search(rf"(?<![\w.-]){re.escape(literal)}(?![\w.-])", text))
