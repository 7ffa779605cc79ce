"""A template's output, and where each part of it came from."""

from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from diffs.model.paths import Path


class Span(NamedTuple):
    """The output from offset `start` up to the next span."""

    start: int
    line: int
    # Copied from the template, so its later lines are the template's later lines.
    literal: bool
    # The data that it was made from, and the data that decided to print it.
    reads: Set[Path]
    conditions: Set[Path]


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    spans: tuple[Span, ...]
    # Every path that was read, or looked for and not found. It covers all that lies below it.
    reads: frozenset[Path]
    # The paths of which some function made new text or a number, rather than only laying them out.
    reworked: frozenset[Path]
    # The unpredictable functions that were called. Each gave UNKNOWN.
    random: frozenset[str]
    # A branch or loop depended on an unknown value, so the real output may have another shape.
    guessed: bool
    # `keys` or `values` was used unsorted. Go's order is random, and ours is sorted.
    unordered: bool
    # What the render cost, in about characters handled, for a caller that renders many times.
    work: int
