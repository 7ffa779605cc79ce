"""The line of each field of a document. It is worked out only when someone asks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from yaml import events

from diffs.load.scalars import ScalarError, key_text, read_plain
from diffs.load.yaml_builder import events_of
from diffs.model.paths import Path, Step


class Position(NamedTuple):
    line: int
    children: dict[Step, "Position"]

    def line_of(self, path: Path) -> int:
        """The line of the field, or of its nearest parent that is written out."""
        position = self
        for step in path:
            if step not in position.children:
                break
            position = position.children[step]
        return position.line


def yaml_positions(text: str) -> Position:
    stream = events_of(text)
    first: Any = next(event for event in stream if isinstance(event, events.NodeEvent))
    return Position(first.start_mark.line, _children(first, stream))


def _children(start: Any, stream: Iterator[Any]) -> dict[Step, Position]:
    children: dict[Step, Position] = {}
    if not isinstance(start, events.CollectionStartEvent):
        return children
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            break
        line = event.start_mark.line
        if isinstance(start, events.SequenceStartEvent):
            children[len(children)] = Position(line, _children(event, stream))
        else:
            position = Position(line, _children(next(stream), stream))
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
