"""Parse YAML or JSON that is held in a string, with the position of each value.

Unlike the loader, this accepts templates, keeps duplicate keys and never expands an alias.
"""

import re
from collections.abc import Iterator
from typing import Final

import yaml

from diffs.model.lazy_regex import lazy
from diffs.model.values import Json, Object
from diffs.secrets.syntax.spans import Located

_SEPARATOR = lazy(r"^---.*$|\A\ufeff", re.MULTILINE)
_ACTION = lazy(r"\{\{(?!\s*\")(?:[^{}]|\}(?!\})){0,2000}+\}\}|\{\{ \"[^\n]{0,500}?\}\}")
_LINE_OF_ACTIONS = lazy(r"^[ \t]*(?:\$_+[ \t]*)++\r?$", re.MULTILINE)
_SECRET_KIND = lazy(r"""kind["']?: *["']?Secret\b""")
_SECRET_DATA = lazy(r"""\b(?:stringData|data)["']?:\s*(\S.*\S)""", re.DOTALL)
_DEEPEST: Final = 100


def parse_yaml(text: str) -> list[Json]:
    """Return the maps and lists that can be read. Every scalar is a `Located` string."""
    # Each replacement is as long as what it replaces, so that positions stay true.
    plain = _ACTION.sub(lambda action: "$".ljust(len(action[0]), "_"), text)
    plain = _LINE_OF_ACTIONS.sub(lambda line: " " * len(line[0]), plain)
    plain = plain.replace("\\ud", "\\u0")  # JSON's surrogate pairs are not valid YAML.
    documents, start = [], 0
    for end, following in [*(found.span() for found in _SEPARATOR.finditer(plain)), (len(text), 0)]:
        try:
            document = _Builder(text, plain[start:end], start).document()
        except (yaml.YAMLError, UnicodeError):
            document = _unreadable_secret(text, start, end)
        if isinstance(document, dict | list):
            documents.append(document)
        start = following
    return documents


def _unreadable_secret(text: str, start: int, end: int) -> Object | None:
    """Treat all that follows `data:` as one value, if the faulty document is meant as a Secret."""
    data = _SECRET_KIND.search(text, start, end) and _SECRET_DATA.search(text, start, end)
    return {"stringData": Located.at(data[1], *data.span(1))} if data else None


class _Builder:
    def __init__(self, text: str, source: str, offset: int) -> None:
        self._text, self._source, self._offset = text, source, offset
        self._events: Iterator[yaml.Event] = yaml.parse(source, yaml.CSafeLoader)
        self._scalars: dict[str | None, Located] = {}

    def document(self) -> Json:
        roots = [
            self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)
        ]
        return roots[0] if len(roots) == 1 else roots or None

    def _node(self, event: yaml.Event, depth: int) -> Json:
        if isinstance(event, yaml.ScalarEvent):
            self._scalars[event.anchor] = scalar = self._scalar(event)
            return scalar
        if isinstance(event, yaml.AliasEvent):
            return self._scalars.get(event.anchor)
        if depth > _DEEPEST:
            raise yaml.YAMLError
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return children
        mapping: Object = {}
        for number, (key, value) in enumerate(zip(children[::2], children[1::2], strict=True)):
            name = str(key) if isinstance(key, str) else ""
            # Numbers do not change what a name suggests.
            mapping[f"{name} {number}" if name in mapping else name] = value
        return mapping

    def _scalar(self, event: yaml.ScalarEvent) -> Located:
        assert event.start_mark
        assert event.end_mark
        start, end = event.start_mark.index, event.end_mark.index
        written = self._source[start:end]
        if event.style in ("|", ">"):
            body = written.partition("\n")[2]
            start, end = end - len(body.lstrip()), start + len(written.rstrip())
        elif event.style and written.startswith(event.style):
            start, end = start + 1, end - 1
        start, end = start + self._offset, end + self._offset
        has_action = "$_" in event.value and "{{" in self._text[start:end]
        return Located.at(self._text[start:end] if has_action else event.value, start, end)
