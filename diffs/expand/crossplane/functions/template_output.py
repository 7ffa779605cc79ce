"""Parses a template's output, and traces each field to a template line and to the data read."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate import Rendered, Span
from diffs.load.documents import Document, parse_documents
from diffs.model.errors import InputError
from diffs.model.paths import Path, describe, get_at, leaves
from diffs.model.provenance import Cause

_XR = ("observed", "composite", "resource")


class TemplateOutput:
    def __init__(self, rendered: Rendered, request: Traced, at: Callable[[int], Cause]) -> None:
        """`at` maps a line of the template to its place in the Composition's file."""
        self._text = rendered.text
        self._spans, self._reworked = rendered.spans, rendered.reworked
        self._request = request
        self._at = at

    def objects(self) -> Iterator[Traced]:
        try:
            documents = parse_documents(self._text)
        except InputError as error:
            message = f"the template's output cannot be read: {error.cause}"
            raise CompositionError(message, self._place(error.line or 1)) from None
        for document in documents:
            why = partial(self._causes, document)
            yield Traced(document.value, why, self._secret_fields(document))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._text)), len(self._text) + 1]

    @cached_property
    def _span_starts(self) -> list[int]:
        return [span.start for span in self._spans]

    def _bounds(self, line: int) -> tuple[int, int]:
        line = min(line, len(self._line_starts) - 1)
        return self._line_starts[line - 1], self._line_starts[line] - 1

    def _spans_on(self, line: int) -> tuple[Span, ...]:
        start, end = self._bounds(line)
        first = max(bisect_right(self._span_starts, start) - 1, 0)
        return self._spans[first : max(bisect_left(self._span_starts, end), first + 1)]

    def _place(self, line: int) -> Cause:
        span = self._spans_on(line)[-1]
        before = self._text.count("\n", span.start, self._bounds(line)[0]) if span.literal else 0
        return self._at(span.line + before)

    def _causes(self, document: Document, field: Path) -> Iterator[Cause]:
        line = document.line_of(field)
        spans, place = self._spans_on(line), self._place(line)
        read = {path for span in spans for path in span.reads} or set(spans[-1].conditions)
        paths = sorted(read, key=describe)
        names = [describe(path[len(_XR) :] if path[: len(_XR)] == _XR else path) for path in paths]
        yield replace(place, source=", ".join(filter(None, names[:5])) or None)
        for path in paths:
            yield from self._request.why(path)(())

    @cached_property
    def _secret_lines(self) -> list[int]:
        lines: set[int] = set()
        ends = [*self._span_starts[1:], len(self._text)]
        for span, end in zip(self._spans, ends, strict=False):
            for start, stop in self._secret_ranges(span, end):
                first = bisect_right(self._line_starts, start)
                lines.update(range(first, bisect_right(self._line_starts, stop - 1) + 1))
        return sorted(lines)

    def _secret_ranges(self, span: Span, end: int) -> Iterator[tuple[int, int]]:
        text = self._text[span.start : end]
        # The line break that `nindent` adds still belongs to the field before.
        whole = (end - len(text.lstrip()), span.start + len(text.rstrip()))
        for path in span.reads:
            for below in self._request.secrets_below(path):
                as_it_is = below and path not in self._reworked
                secret = get_at(self._request.body, path + below) if as_it_is else None
                # If a whole map is printed unaltered, only its secret fields need to be hidden.
                if isinstance(secret, str) and secret and secret in text:
                    for match in re.finditer(re.escape(secret), text):
                        yield span.start + match.start(), span.start + match.end()
                elif text.strip():
                    yield whole

    def _secret_fields(self, document: Document) -> Iterator[Path]:
        if not self._request.sensitive or not (secret := self._secret_lines):
            return
        starts = {path: document.line_of(path) for path, _ in leaves(document.value)}
        # A field's value runs on until the line where the next field starts.
        ends = [*sorted(set(starts.values())), document.line_at(len(document.text)) + 1]
        for path, start in starts.items():
            stop = ends[min(bisect_right(ends, start), len(ends) - 1)]
            if bisect_left(secret, start) < bisect_left(secret, stop):
                yield path
