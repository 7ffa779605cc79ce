"""Find the line of each field of a YAML document, with libyaml."""

from collections.abc import Iterator
from typing import Any

from yaml import events

from diffs.load.parsing.parsed import Position
from diffs.load.parsing.scalars import ScalarError, key_text, read_plain
from diffs.load.parsing.yaml_builder import events_of
from diffs.model.paths import Step


def yaml_positions(text: str) -> Position:
    stream = events_of(text)
    first: Any = next(event for event in stream if isinstance(event, events.NodeEvent))
    return Position(first.start_mark.line, _children(first, stream))


def _position(line: int, value: Any, stream: Iterator[Any]) -> Position:
    is_literal = isinstance(value, events.ScalarEvent) and value.style == "|"
    block_line = value.start_mark.line + 1 if is_literal else None
    return Position(line, _children(value, stream), block_line)


def _children(start: Any, stream: Iterator[Any]) -> dict[Step, Position]:
    children: dict[Step, Position] = {}
    if not isinstance(start, events.CollectionStartEvent):
        return children
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            break
        line = event.start_mark.line
        if isinstance(start, events.SequenceStartEvent):
            children[len(children)] = _position(line, event, stream)
        else:
            position = _position(line, next(stream), stream)
            children.update(dict.fromkeys(_spellings(event), position))
    return children


def _spellings(key: Any) -> tuple[str, ...]:
    """A key such as `on` is "on" to one tool and "true" to another."""
    if not isinstance(key, events.ScalarEvent):
        return ()
    try:
        return (key.value,) if key.style else (key.value, key_text(read_plain(key.value)))
    except ScalarError:
        return (key.value,)
