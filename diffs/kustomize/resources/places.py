"""Records where each value is written. Lines are looked up only for a message or a plan."""

import re
from typing import NamedTuple

from diffs.load.documents import Document
from diffs.model.errors import InputError
from diffs.model.paths import Path, Step, describe
from diffs.model.provenance import Cause, Explainer

_OPENS_BLOCK = re.compile(r"[:-]\s+[|>][-+0-9]*\s*(#.*)?\Z")


class Sheet(NamedTuple):
    """The document or single line that values come from. An inline patch is `inside` a string."""

    file: str
    document: Document | None = None
    line: int | None = None
    inside: "Place | None" = None
    # True for a patch or for settings, and false for an object.
    edits: bool = False
    # For an object that a chart gave: what set each of its fields.
    explainer: Explainer | None = None


class Place(NamedTuple):
    sheet: Sheet
    parent: "Place | None" = None
    step: Step = ""

    def child(self, step: Step) -> "Place":
        return tuple.__new__(Place, (self.sheet, self, step))  # Twice as fast as Place(...).

    @property
    def path(self) -> Path:
        return (*self.parent.path, self.step) if self.parent else ()

    @property
    def line(self) -> int | None:
        sheet = self.sheet
        line = sheet.document.line_of(self.path) if sheet.document else sheet.line
        return sheet.inside.line_within(line) if sheet.inside else line

    def line_within(self, inner: int | None) -> int | None:
        """Map a line of this string to a line of the file. Only a block keeps its lines."""
        document, line = self.sheet.document, self.line
        if document is None or line is None or inner is None:
            return line
        row = document.line_of(self.path) - document.line_at(0)
        opening = document.text.split("\n", row + 1)[: row + 1][-1]
        return line + inner if _OPENS_BLOCK.search(opening) else line

    def text_line(self, index: int) -> "Place":
        """Return the place of one line of this string, which may be a generator's whole file."""
        sheet = self.sheet
        if sheet.document is None and sheet.line is not None:
            return Place(sheet._replace(line=sheet.line + index))
        return self.child(index)

    @property
    def cause(self) -> Cause:
        return Cause(self.sheet.file, self.line)

    def error(self, cause: str, kind: type[InputError] = InputError) -> InputError:
        entry = describe(self.path)
        return kind(f"{entry}: {cause}" if entry else cause, self.sheet.file, self.line)


class StepError(Exception):
    """A build step failed. The caller that knows the file and line raises an InputError instead."""
