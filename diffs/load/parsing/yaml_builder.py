"""JSON values from libyaml's events, with our scalar rules and limits."""

import base64
import binascii
from collections.abc import Iterator
from typing import Any, Final

import orjson
from yaml import MarkedYAMLError, events
from yaml._yaml import CParser
from yaml.reader import ReaderError

from diffs.load.parsing.parsed import ITEM_DEPTH, Parsed, depth_of, rows_up_to, too_deep
from diffs.load.parsing.scalars import Dialect, ScalarError, read_plain
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import MEGABYTE, Limits
from diffs.model.values import Json

_STANDARD_TAG: Final = "tag:yaml.org,2002:"
_TAG_TYPES: Final = {"int": int, "float": (int, float), "bool": bool, "null": type(None)}
# What aliases may add to one input, in bytes of JSON. A node counts extra: it takes more memory.
# The budget grows with the text that is read, so that a tiny file cannot take much.
_FIRST_ALIAS_BUDGET: Final = 2 * MEGABYTE
_ALIAS_BUDGET_PER_CHARACTER: Final = 200
_LARGEST_ALIAS_BUDGET: Final = 24 * MEGABYTE
_NODE_WEIGHT: Final = 24
_HINTS = {
    "found character that cannot start any token": "a tab as indentation, or an unquoted @",
    "mapping values are not allowed in this context": "wrong indentation, or an unquoted colon",
}
_PASTED = {"```": "a Markdown code fence", "\xa0": "a no-break space pasted from a web page"}


def events_of(text: str) -> Iterator[Any]:
    return iter(CParser(text).get_event, None)


class YamlBuilder:
    """Builds the documents of one input. Errors carry a line counted from 0, and no file."""

    def __init__(self, dialect: Dialect, limits: Limits) -> None:
        self._dialect = dialect
        self._limits = limits
        self._alias_budget, self._aliased = _FIRST_ALIAS_BUDGET, 0
        self._plain: dict[str, Json] = {}

    def build(self, text: str) -> Parsed:
        try:
            return self._document(text)
        except MarkedYAMLError as error:
            cause, line = _describe(error, text)
            if "nesting depth" in cause:  # libyaml's own limit, met while it looked ahead.
                cause = too_deep(self._limits, line).cause
        except ReaderError as error:
            cause = "invalid YAML: a control character"
            line = text.encode().count(b"\n", 0, error.position)
        raise InputError(cause, None, line)

    def _document(self, text: str) -> Parsed:
        self._alias_budget += _ALIAS_BUDGET_PER_CHARACTER * len(text)
        self._parsed = parsed = Parsed()
        self._anchors: dict[str, Json] = {}
        self._keys: list[str | None] = []  # Those that lead to the current map.
        self._events = events_of(text)
        next(self._events)
        if type(next(self._events)) is events.DocumentStartEvent:
            first = next(self._events)
            parsed.line = first.start_mark.line
            parsed.value = self._node(first, 0)
            # Reading on makes libyaml report whatever follows the document.
            for event in self._events:
                if type(event) is events.DocumentStartEvent:
                    raise InputError("a new document must start with ---", None, _line(event))
        return parsed

    def _node(self, event: Any, depth: int) -> Json:
        kind = type(event)
        if kind is events.AliasEvent:
            return self._alias(event, depth)
        anchor = event.anchor
        if anchor is not None:
            self._anchors.pop(anchor, None)
        if kind is events.ScalarEvent:
            value = self._scalar(event)
        elif depth >= self._limits.max_depth:
            raise too_deep(self._limits, _line(event))
        elif kind is events.MappingStartEvent:
            value = self._mapping(depth + 1)
            if depth <= ITEM_DEPTH:
                self._parsed.item_lines[id(value)] = _line(event)
        else:
            value = []
            for item in self._events:
                if type(item) is events.SequenceEndEvent:
                    break
                value.append(self._node(item, depth + 1))
        if anchor is not None:
            self._anchors[anchor] = value
        return value

    def _scalar(self, event: Any) -> Json:
        text = event.value
        try:
            if event.tag is not None:
                return self._tagged(event.tag, text)
            if event.style:
                return self._dialect.quoted(text) if self._dialect.quoted else text
            if text not in self._plain:
                self._plain[text] = self._dialect.plain(text)
            return self._plain[text]
        except ScalarError as error:
            raise InputError(str(error), None, _line(event)) from None

    def _tagged(self, tag: str, text: str) -> Json:
        name = tag.removeprefix(_STANDARD_TAG)
        if name == "binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except (binascii.Error, ValueError):
                raise ScalarError("a !!binary value is not base64") from None
        if name not in _TAG_TYPES:
            return self._dialect.quoted(text) if self._dialect.quoted else text
        if not isinstance(read_plain(text), _TAG_TYPES[name]):  # type: ignore[arg-type]
            raise ScalarError(f"the value is not a !!{name}")
        return self._dialect.plain(text)

    def _mapping(self, depth: int) -> dict[str, Json]:
        mapping: dict[str, Json] = {}
        merged_keys: set[str] = set()
        for event in self._events:
            if type(event) is events.MappingEndEvent:
                break
            key = self._key(event, depth)
            self._keys.append(key)
            value = self._node(next(self._events), depth)
            self._keys.pop()
            if key is None:
                merged_keys |= self._merge(mapping, value, event)
                continue
            if key in mapping and key not in merged_keys:
                if self._is_rewritten(key):
                    if isinstance(earlier := mapping[key], dict) and isinstance(value, dict | None):
                        value = (value or {}) | earlier
                else:
                    self._duplicate(key, event)
                if self._dialect.first_duplicate_wins:
                    continue
            mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> str | None:
        """The key as text, or None for the merge key."""
        if type(event) is events.ScalarEvent and event.anchor is None:
            if event.style:
                return str(event.value)
            if event.value == "<<":
                return None
        key = self._node(event, depth)
        if isinstance(key, str):
            return key
        try:
            if isinstance(key, dict | list):
                raise ScalarError("a map key is itself a map or a list")
            return self._dialect.key(key)
        except ScalarError as error:
            raise InputError(str(error), None, _line(event)) from None

    def _is_rewritten(self, key: str) -> bool:
        """Spare an object's annotations, which Kustomize merges before it seeks duplicates."""
        path = [*self._keys, key]
        is_annotation = path[:2] == ["metadata", "annotations"] and len(path) <= 3
        return self._dialect.refuse_duplicate_keys and is_annotation

    def _duplicate(self, key: str, event: Any) -> None:
        if self._dialect.refuse_duplicate_keys:
            raise InputError(f"duplicate key {key!r}", None, _line(event))
        self._parsed.duplicate_keys.append((key, _line(event)))

    def _merge(self, mapping: dict[str, Json], value: Json, event: Any) -> set[str]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise InputError("<< needs a map or a list of maps", None, _line(event))
        merged: dict[str, Json] = {}
        for source in reversed(sources):
            merged.update(source)
        if not self._dialect.merge_overwrites:
            merged = {key: item for key, item in merged.items() if key not in mapping}
        mapping.update(merged)
        return set(merged)

    def _alias(self, event: Any, depth: int) -> Json:
        if event.anchor not in self._anchors:
            cause = "an alias names an anchor that is not defined above it, or that contains it"
            raise InputError(cause, None, _line(event))
        value = self._anchors[event.anchor]
        if depth + depth_of(value) > self._limits.max_depth:
            raise too_deep(self._limits, _line(event))
        dumped = orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS)  # A dialect's own strings.
        self._aliased += len(dumped) + _NODE_WEIGHT * sum(map(dumped.count, b",[{"))
        if self._aliased > min(self._alias_budget, _LARGEST_ALIAS_BUDGET):
            cause = "YAML aliases expand to too much data (an alias bomb)"
            raise LimitError(cause, None, _line(event))
        return _copy(value)


def _copy(value: Json) -> Json:
    """Unlike a copy through JSON, this keeps the scalar types that a dialect made."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _line(event: Any) -> int:
    return int(event.start_mark.line)


def _describe(error: MarkedYAMLError, source: str) -> tuple[str, int]:
    """Give the cause and line. libyaml's own text quotes the line, which may hold a secret."""
    problem, mark = str(error.problem), error.problem_mark
    if error.context_mark and ("end of stream" in problem or "expected ':'" in problem):
        mark = error.context_mark
    context = f" {error.context}" if error.context else ""
    line = mark.line if mark else 0
    nearby = rows_up_to(source, line)
    pasted = (hint for text, hint in _PASTED.items() if any(text in row for _, row in nearby))
    hint = next(pasted, _HINTS.get(problem))
    return f"invalid YAML: {problem}{context}" + (f" ({hint}?)" if hint else ""), line
