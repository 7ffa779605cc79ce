"""Line up the two sides of a change as YAML. Every format draws its diff from these rows."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Final, Literal, NamedTuple, TypeAlias

from diffs.model.change import Change
from diffs.model.paths import Path
from diffs.report.long_lines import LONGEST_LINE, pieces
from diffs.report.matching import Stretch, stretches
from diffs.report.sides import Line, sides

CONTEXT: Final = 3

Kind: TypeAlias = Literal["same", "changed", "moved"]
_Likeness: TypeAlias = Callable[[Line], Hashable]


class Row(NamedTuple):
    """A line of each side. A removed line has no `after`, and an added one no `before`."""

    kind: Kind
    before: Line | None
    after: Line | None

    @property
    def line(self) -> Line:
        line = self.after or self.before
        assert line is not None
        return line


@dataclass(frozen=True, slots=True)
class Hunk:
    """`rows[start:stop]` holds changes and their context, all of the changes within `path`."""

    start: int
    stop: int
    path: Path


def diff_rows(change: Change) -> list[Row]:
    """List every line of the object, changed or not. A long changed line takes several rows."""
    before, after = sides(change)
    reordered = {f.before_at[:-1] for f in change.fields if f.op == "move" and f.before_at}
    matched = list(stretches(before, after, _same_field_and_text))
    moved = _moved(matched, reordered)
    rows: list[Row] = []
    for alike, old, new in matched:
        if alike:
            rows.extend(map(_pair, old, new))
            continue
        for row in _align(old, new, (_same_field, _same_text), moved):
            rows.append(row._replace(kind="moved") if row.line in moved else row)
    return [piece for row in rows for piece in _in_pieces(row, wide=not change.fields)]


def hunks(rows: Sequence[Row], context: int = CONTEXT) -> list[Hunk]:
    """Find the stretches of rows to show. Changes whose context would touch share a hunk."""
    found: list[Hunk] = []
    for index, row in enumerate(rows):
        if row.kind == "same":
            continue
        start, stop = max(index - context, 0), min(index + context + 1, len(rows))
        path = _common(row.before.path, row.line.path) if row.before else row.line.path
        if found and start <= found[-1].stop + 1:
            last = found.pop()
            start, path = last.start, _common(last.path, path)
        found.append(Hunk(start, stop, path))
    return found


def unified(rows: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    """Put the rows in one column. The sign is ` `, `-` for a row's old line or `+` for its new."""
    added: list[Row] = []
    for row in rows:
        if row.kind == "same":
            yield from (("+", waiting) for waiting in added)
            added.clear()
            yield " ", row
            continue
        if row.before:
            yield "-", row
        if row.after:
            added.append(row)
    yield from (("+", waiting) for waiting in added)


def _same_field_and_text(line: Line) -> Hashable:
    return line.field, line.text


def _same_field(line: Line) -> Hashable:
    # The first word tells apart the lines of a file that is held in one field.
    return line.field, line.text.lstrip(" -").partition(" ")[0].partition("=")[0]


def _same_text(line: Line) -> Hashable:
    return line.text


def _pair(old: Line | None, new: Line | None) -> Row:
    same = old and new and old.text == new.text and not (old.masks_change or new.masks_change)
    return Row("same" if same else "changed", old, new)


def _in_pieces(row: Row, wide: bool) -> Iterable[Row]:
    kind, old, new = row
    if kind == "same" or all(len(line.text) <= LONGEST_LINE for line in (old, new) if line):
        return (row,)
    rows = (_pair(left, right) for left, right in pieces(old, new, wide))
    return (piece._replace(kind=kind) for piece in rows) if kind == "moved" else rows


def _align(
    old: Sequence[Line], new: Sequence[Line], likenesses: Sequence[_Likeness], moved: set[Line]
) -> Iterator[Row]:
    """Pair lines by the first likeness, then pair the lines in between by the next."""
    if not likenesses or not old or not new:
        if moved.isdisjoint(old) and moved.isdisjoint(new):
            yield from (_pair(left, right) for left, right in zip_longest(old, new))
        else:
            yield from (_pair(line, None) for line in old)
            yield from (_pair(None, line) for line in new)
        return

    def likeness(line: Line) -> Hashable:
        return id(line) if line in moved else likenesses[0](line)

    for alike, left, right in stretches(old, new, likeness):
        yield from _align(left, right, () if alike else likenesses[1:], moved)


def _moved(matched: Sequence[Stretch[Line]], reordered: set[Path]) -> set[Line]:
    """Find the lines of a reordered list that left one place and appear, unchanged, in another."""
    if not reordered:
        return set()
    left: dict[Hashable, list[Line]] = {}
    unmatched = [stretch for stretch in matched if not stretch.alike]
    for line in (line for stretch in unmatched for line in stretch.old):
        if not line.masks_change and any(line.at[:n] in reordered for n in range(len(line.at))):
            left.setdefault(_same_field_and_text(line), []).append(line)
    moved: set[Line] = set()
    for line in (line for stretch in unmatched for line in stretch.new):
        if twins := left.get(_same_field_and_text(line)):
            moved.update((line, twins.pop()))
    return moved


def _common(left: Path, right: Path) -> Path:
    differing = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return left[: next(differing, len(right))]
