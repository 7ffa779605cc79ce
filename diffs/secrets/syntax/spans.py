"""Say where in a text something is."""

from collections.abc import Iterable
from typing import Self, TypeAlias

Span: TypeAlias = tuple[int, int]


class Located(str):
    """A parsed value that knows where it was written."""

    span: Span

    @classmethod
    def at(cls, value: str, start: int, end: int) -> Self:
        located = cls(value)
        located.span = start, end
        return located


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans, join those that overlap, and drop empty ones."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return tuple(joined)
