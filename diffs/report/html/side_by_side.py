"""Draw the diff of one change as HTML.

The markup is the same for both layouts: cells alternate between old and new, and the stylesheet
sets them in two columns or in one. Rows are joined as strings because there can be thousands.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final

from markupsafe import Markup, escape

from diffs.model.change import Change, FieldChange
from diffs.model.paths import Path, describe
from diffs.model.wording import count
from diffs.report.html import words
from diffs.report.html.links import Links
from diffs.report.html.pieces import because, fetch_button
from diffs.report.line_diff import Hunk, Row, diff_rows, hunks
from diffs.report.sides import Line

PAGE_ROWS: Final = 400
# A file cannot fetch context later, so it carries folded stretches up to this long.
_MAX_CARRIED_ROWS: Final = 150
_MAX_PATHS: Final = 3
_BLANK: Final = "<span></span>"


class Diff:
    def __init__(self, change: Change, links: Links) -> None:
        self._change = change
        self._links = links
        self._rows = diff_rows(change)
        self._one_sided = change.before is None or change.after is None
        self._old_fields = _by_place(change.fields, "before_at")
        self._new_fields = _by_place(change.fields, "after_at")
        # Someone who opens a wholly ignored change has asked to see it.
        self._hides = not change.ignored and any(field.ignored for field in change.fields)

    def whole(self, limit: int = PAGE_ROWS, headings: tuple[str, str] | None = None) -> Markup:
        """Draw the diff. `headings` name the two sides where they are not before and after."""
        if not self._rows:
            return Markup()
        if self._one_sided:
            return Markup('<div class="diff one-sided">{}</div>').format(self.rest(0, limit // 2))
        after = "Attempted" if self._change.action == "rejected" else "After"
        left, right = map(escape, headings or ("Before", after))
        sides = f'<div class="sides"><span>{left}</span><span>{right}</span></div>'
        return Markup(f'<div class="diff">{sides}{self.rest(0, limit)}</div>')

    def rest(self, start: int, limit: int = PAGE_ROWS) -> Markup:
        """Draw about `limit` rows of changes from row `start` on, then a button for the others."""
        parts, position = [], start
        shown = [r._replace(kind="same") if self._is_ignored(r) else r for r in self._rows]
        for hunk in hunks(shown):
            if hunk.stop <= position:
                continue
            if limit <= 0:
                break
            if hunk.start >= position:
                parts += [self._fold(position, hunk.start), self._heading(hunk)]
                position = hunk.start
            stop = min(hunk.stop, position + limit)
            parts.extend(self._runs(position, stop))
            limit -= stop - position
            position = stop
        left = sum(row.kind != "same" for row in shown[position:])
        last = self._more(position, left) if left else self._fold(position, len(self._rows))
        # One element, which htmx inserts at once and the browser skips when it is out of view.
        return Markup(f'<div class="rows">{"".join(parts)}</div>{last}')

    def context(self, start: int, stop: int) -> Markup:
        """Unfold a stretch. Of a long stretch, draw only the two ends, next to the changes."""
        stop = min(stop, len(self._rows))
        if stop - start <= PAGE_ROWS:
            return Markup("".join(self._runs(start, stop)))
        head, tail = start + PAGE_ROWS // 4, stop - PAGE_ROWS // 4
        parts = [*self._runs(start, head), self._fold(head, tail), *self._runs(tail, stop)]
        return Markup("".join(parts))

    def _more(self, start: int, left: int) -> str:
        label = f"Show more: {count(left, 'changed line')} to go"
        if url := self._links.lines(self._change.address, start):
            return str(fetch_button(url, label, "fold more"))
        rest = self.rest(start, len(self._rows))
        return f'<details><summary class="fold more">{label}</summary>{rest}</details>'

    def _fold(self, start: int, stop: int) -> str:
        if stop - start <= 1:
            return "".join(self._runs(start, stop))
        ignored = sum(map(self._is_ignored, self._rows[start:stop]))
        sizes = ((stop - start - ignored, "unchanged line"), (ignored, "ignored change"))
        label = " and ".join(count(number, noun) for number, noun in sizes if number)
        if url := self._links.lines(self._change.address, start, stop):
            return str(fetch_button(url, label, "fold"))
        if stop - start > _MAX_CARRIED_ROWS and not ignored:
            return f'<p class="fold">{label}</p>'
        lines = "".join(self._runs(start, stop))
        return f'<details><summary class="fold">{label}</summary>{lines}</details>'

    def _heading(self, hunk: Hunk) -> str:
        if self._one_sided:
            return ""
        rows = self._rows[hunk.start : min(hunk.stop, hunk.start + PAGE_ROWS)]
        shown = (field for row in rows for field in self._fields_of(row))
        paths = list(dict.fromkeys(f.path for f in shown if not (self._hides and f.ignored)))
        if hunk.path and not 0 < len(paths) <= _MAX_PATHS:
            paths = [hunk.path]
        names = [f"<span>{words.plain(describe(path), 150)}</span>" for path in paths[:_MAX_PATHS]]
        more = f"and {len(paths) - _MAX_PATHS} more" if len(paths) > _MAX_PATHS else ""
        return f'<p class="path">{" ".join([*names, more])}</p>'

    def _runs(self, start: int, stop: int) -> Iterator[str]:
        def run_of(row: Row) -> tuple[str, tuple[int, ...]]:
            return row.kind, tuple(map(id, self._fields_of(row)))

        for (kind, _), run in groupby(self._rows[start:stop], run_of):
            rows = list(run)
            cells = "".join(map(self._cells, rows))
            html = f'<div class="{kind}">{cells}</div>{self._why(self._fields_of(rows[0]))}'
            if self._is_ignored(rows[0]):
                label = f"Ignored change to {words.plain(describe(rows[0].line.path), 150)}"
                html = f'<details><summary class="fold">{label}</summary>{html}</details>'
            yield html

    def _is_ignored(self, row: Row) -> bool:
        fields = self._fields_of(row) if self._hides else ()
        return bool(fields) and all(field.ignored for field in fields)

    def _cells(self, row: Row) -> str:
        old, new = row.before, row.after
        if old and new and row.kind == "same":
            text = words.plain(new.text, 200)
            return _cell("p", old, text) + _cell("p", new, text)
        if old and new:
            hidden = old.text == new.text
            left, right = (
                [words.masked(old.text)] * 2 if hidden else words.marked(old.text, new.text)
            )
            return _cell("del", old, left) + _cell("ins", new, right)
        blank = "" if self._one_sided else _BLANK
        text = words.plain(row.line.text)
        return _cell("del", old, text) + blank if old else blank + _cell("ins", row.line, text)

    def _fields_of(self, row: Row) -> Sequence[FieldChange]:
        """Find the changed fields that a row is part of."""
        if row.kind == "same" or not self._change.fields:
            return ()
        old, new = _innermost(row.before, self._old_fields), _innermost(row.after, self._new_fields)
        return list({id(field): field for field in (*old, *new)}.values())

    def _why(self, fields: Sequence[FieldChange]) -> str:
        notes = [
            f"Moved from position {f.before + 1} to {f.after + 1}" for f in fields if f.op == "move"
        ]
        causes = dict.fromkeys(cause for field in fields for cause in field.because)
        if causes:
            only_places = not any(c.patch or c.variable or c.source for c in causes)
            label = "Source" if only_places else "Why"
            notes.append(str(because(map(str, causes), self._links, label)))
        return f'<p class="why">{" · ".join(notes)}</p>' if notes else ""


def _by_place(fields: Sequence[FieldChange], side: str) -> dict[Path, list[FieldChange]]:
    found: dict[Path, list[FieldChange]] = {}
    for field in fields:
        if (at := getattr(field, side)) is not None:
            found.setdefault(at, []).append(field)
    return found


def _innermost(line: Line | None, fields: dict[Path, list[FieldChange]]) -> list[FieldChange]:
    at = line.at if line else ()
    return next((fields[at[:n]] for n in range(len(at), 0, -1) if at[:n] in fields), [])


def _cell(tag: str, line: Line, html: str) -> str:
    # A line that may wrap says how far it is indented, so that it can go on at that depth.
    indent = len(line.text) - len(line.text.lstrip(" -")) if len(line.text) > 60 else 0
    hang = f' data-indent="{indent + 2}"' if indent else ""
    return f'<{tag} data-n="{line.number}"{hang}>{html}</{tag}>'
