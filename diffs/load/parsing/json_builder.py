"""JSON text to values: one document or several in a row, with the same rules as YAML."""

import json
import math
from collections.abc import Iterator
from typing import NoReturn

from diffs.load.parsing.parsed import Parsed, Position, depth_of, too_deep
from diffs.load.parsing.scalars import normal_number
from diffs.model.lazy_regex import lazy
from diffs.model.limits import Limits
from diffs.model.paths import Step
from diffs.model.values import Json

_SPACE = lazy(r"[\s\ufeff]*")
_TOKEN = lazy(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}\n]|[^\s\[\]{},:"]+')
_SURROGATE_ESCAPE = lazy(r"\\u[dD][89a-fA-F]")
_SURROGATE = lazy("[\ud800-\udfff]")
_SAFE_DIGITS = 18


def json_documents(text: str, limits: Limits) -> Iterator[tuple[Parsed, str, int]]:
    """Each document with its text and first line, counted from 0. Raises JSONDecodeError."""
    repeated: list[bool] = []

    def make_map(pairs: list[tuple[str, Json]]) -> Json:
        mapping = dict(pairs)
        if len(mapping) != len(pairs):
            repeated.append(True)
        return mapping

    def refuse(_: str) -> NoReturn:
        raise json.JSONDecodeError("a number is not finite", text, start)

    def read_float(digits: str) -> int | float:
        return normal_number(float(digits)) if math.isfinite(float(digits)) else refuse(digits)

    def read_int(digits: str) -> int | float:
        if len(digits) <= _SAFE_DIGITS + 2:
            return normal_number(int(digits))
        return read_float(digits)

    decoder = json.JSONDecoder(
        object_pairs_hook=make_map,
        parse_float=read_float,
        parse_int=read_int,
        parse_constant=refuse,
    )
    line = counted_to = end = 0
    while (start := _after_space(text, end)) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        repeated.clear()
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise too_deep(limits, line + 1) from None
        if depth_of(value) > limits.max_depth:
            raise too_deep(limits, line + 1)
        source = text[start:end]
        parsed = Parsed(_whole_characters(value) if _SURROGATE_ESCAPE.search(source) else value)
        if repeated:
            json_positions(source, parsed.duplicate_keys)
        yield parsed, source, line


def _after_space(text: str, offset: int) -> int:
    space = _SPACE.match(text, offset)
    return space.end() if space else offset


def _whole_characters(value: Json) -> Json:
    """Go reads half of a surrogate pair as U+FFFD."""
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def json_positions(text: str, duplicates: list[tuple[str, int]] | None = None) -> Position:
    """The lines in a valid JSON document. Repeated keys are added to `duplicates`."""
    top = Position(0, {})
    open_values: list[tuple[Position, bool]] = [(top, False)]
    awaiting_value: Position | None = None
    line = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        parent, in_map = open_values[-1]
        if token == "\n":
            line += 1
        elif token in ("}", "]"):
            open_values.pop()
        elif in_map and awaiting_value is None:
            key = json.loads(token) if "\\" in token else token[1:-1]
            if duplicates is not None and key in parent.children:
                duplicates.append((key, line))
            awaiting_value = parent.children[key] = Position(line, {})
        else:
            position, awaiting_value = awaiting_value or Position(line, {}), None
            if not in_map:
                index: Step = len(parent.children)
                parent.children[index] = position
            if token in ("{", "["):
                open_values.append((position, token == "{"))
    return top.children[0]
