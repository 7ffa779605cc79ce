"""Lines up the two sides of a change as YAML. Every format draws its diff from these rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Final, Literal, NamedTuple, TypeAlias

from rapidfuzz.distance import Indel

from diffs.model.change import Change
from diffs.model.paths import Path
from diffs.report.sides import Line, sides

CONTEXT: Final = 3
# Matching takes a bit of memory for each pair of lines, so longer stretches are cut in two.
_MAX_PAIRS: Final = 400_000_000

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
    """Every line of the object, changed or not."""
    before, after = sides(change)
    reordered = {f.before_at[:-1] for f in change.fields if f.op == "move" and f.before_at}
    stretches = list(_stretches(before, after, _same_field_and_text))
    moved = _moved(stretches, reordered)
    rows: list[Row] = []
    for alike, old, new in stretches:
        if alike:
            rows.extend(map(_pair, old, new))
            continue
        for row in _align(old, new, (_same_field, _same_text), moved):
            rows.append(row._replace(kind="moved") if row.line in moved else row)
    return rows


def hunks(rows: Sequence[Row], context: int = CONTEXT) -> list[Hunk]:
    """The stretches worth showing. Changes whose context would touch share one."""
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
    """Rows in one column, each with a sign: ` `, or `-` for its old line, or `+` for its new."""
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


class _Stretch(NamedTuple):
    alike: bool
    old: Sequence[Line]
    new: Sequence[Line]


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


def _align(
    old: Sequence[Line], new: Sequence[Line], likenesses: Sequence[_Likeness], moved: set[Line]
) -> Iterator[Row]:
    """Pair lines by the first likeness, then what is left between them by the next."""
    if not likenesses or not old or not new:
        if moved.isdisjoint(old) and moved.isdisjoint(new):
            yield from (_pair(left, right) for left, right in zip_longest(old, new))
        else:
            yield from (_pair(line, None) for line in old)
            yield from (_pair(None, line) for line in new)
        return

    def likeness(line: Line) -> Hashable:
        return id(line) if line in moved else likenesses[0](line)

    for alike, left, right in _stretches(old, new, likeness):
        yield from _align(left, right, () if alike else likenesses[1:], moved)


def _moved(stretches: Sequence[_Stretch], reordered: set[Path]) -> set[Line]:
    """Lines of a reordered list that left one place and turned up, as they were, in another."""
    if not reordered:
        return set()
    left: dict[Hashable, list[Line]] = {}
    unmatched = [stretch for stretch in stretches if not stretch.alike]
    for line in (line for stretch in unmatched for line in stretch.old):
        if not line.masks_change and any(line.at[:n] in reordered for n in range(len(line.at))):
            left.setdefault(_same_field_and_text(line), []).append(line)
    moved: set[Line] = set()
    for line in (line for stretch in unmatched for line in stretch.new):
        if twins := left.get(_same_field_and_text(line)):
            moved.update((line, twins.pop()))
    return moved


def _stretches(old: Sequence[Line], new: Sequence[Line], likeness: _Likeness) -> Iterator[_Stretch]:
    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(likeness(line), len(numbers)) for line in old]
    right = [numbers.setdefault(likeness(line), len(numbers)) for line in new]
    i = j = 0
    for old_start, new_start, size in [*_matches(left, right, 0, 0), (len(old), len(new), 0)]:
        if old_start > i or new_start > j:
            yield _Stretch(False, old[i:old_start], new[j:new_start])
        i, j = old_start + size, new_start + size
        if size:
            yield _Stretch(True, old[old_start:i], new[new_start:j])


def _matches(left: list[int], right: list[int], i: int, j: int) -> Iterator[tuple[int, int, int]]:
    """Runs common to both lists, as (start, start, size), with the starts counted from i and j."""
    if len(left) * len(right) > _MAX_PAIRS:
        a, b = _cut(left, right)
        yield from _matches(left[:a], right[:b], i, j)
        yield from _matches(left[a:], right[b:], i + a, j + b)
        return
    for code in Indel.opcodes(left, right):
        if code.tag == "equal":
            yield i + code.src_start, j + code.dest_start, code.src_end - code.src_start


def _cut(left: list[int], right: list[int]) -> tuple[int, int]:
    """Where to cut both lists: near the middle, at an item that each holds just once."""
    in_left, in_right = Counter(left), Counter(right)
    middle = len(left) // 2
    for index in range(middle, middle + middle // 2):
        if in_left[left[index]] == in_right[left[index]] == 1:
            return index, right.index(left[index])
    return middle, len(right) // 2


def _common(left: Path, right: Path) -> Path:
    differing = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return left[: next(differing, len(right))]
