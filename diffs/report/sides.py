"""Turn the two sides of a change into numbered YAML lines, each with the field that it shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from diffs.model.change import Change, FieldChange
from diffs.model.paths import Key, Path, Step, get_at
from diffs.model.values import SENSITIVE, Json, Object, clone, same
from diffs.report.yaml_lines import scalar, yaml_lines

_ESCAPED_LINE = re.compile(r"(?:[^\\]|\\[^n])*+(?:\\n)?")


@dataclass(slots=True, eq=False)
class Line:
    number: int
    text: str
    at: Path  # List items by index.
    path: Path  # List items by name where they have one.
    field: Path  # The path with every index set to 0, so that an insertion above leaves it alone.
    # The value changed, but reads the same on both sides because it is hidden.
    masks_change: bool = False


def sides(change: Change) -> tuple[list[Line], list[Line]]:
    before, after = _spread_json(change)
    old, new = _lines(before), _lines(after)
    masked = [field for field in change.fields if _is_masked(field, change)]
    if not masked and [line.text for line in old] == [line.text for line in new]:
        masked = list(change.fields)  # However it was hidden, a change must never look like none.
    if masked:
        _mark_masked(old, [(f.before_at, f) for f in masked])
        _mark_masked(new, [(f.after_at, f) for f in masked])
    return old, new


def _is_masked(field: FieldChange, change: Change) -> bool:
    """Tell whether a changed field reads the same on both sides, or lies in a hidden value."""
    if field.hides_change:
        return True
    places = ((change.before, field.before_at), (change.after, field.after_at))
    return (field.op == "change" and same(field.before, field.after)) or any(
        at is not None and get_at(side, at) == SENSITIVE for side, at in places
    )


def _lines(body: Object | None) -> list[Line]:
    if body is None:
        return []
    known: dict[Path, tuple[Json, Path, Path]] = {(): (body, (), ())}

    def resolve(at: Path) -> tuple[Json, Path, Path]:
        if at not in known:
            parent, path, field = resolve(at[:-1])
            step: Step = at[-1]
            value = parent[step]
            if isinstance(step, int) and isinstance(value, dict):
                name = value.get("name")
                step = Key((("name", name),)) if isinstance(name, str) else step
            known[at] = value, (*path, step), (*field, 0 if isinstance(step, int) else step)
        return known[at]

    lines: list[Line] = []
    for at, text in yaml_lines(body):
        value, path, field = resolve(at)
        alone = not lines or lines[-1].at != at
        for piece in _unfolded(text, value) if alone and "\\n" in text else (text,):
            lines.append(Line(len(lines) + 1, piece, at, path, field))
    return lines


def _unfolded(text: str, value: Json) -> list[str]:
    """Break a file after each of its lines, if YAML had to quote it on one line, as for CRLF."""
    if not isinstance(value, str) or "\n" not in value or not text.endswith(scalar(value)):
        return [text]
    indent = " " * (len(text) - len(text.lstrip(" -")) + 2)
    first, *rest = _ESCAPED_LINE.findall(text)
    return [first, *(indent + piece for piece in rest if piece)]


def _mark_masked(lines: Sequence[Line], masked: Sequence[tuple[Path | None, FieldChange]]) -> None:
    under: dict[Path, list[Line]] = {at: [] for at, _ in masked if at is not None}
    for line in lines:
        for length in range(len(line.at) + 1):
            if (found := under.get(line.at[:length])) is not None:
                found.append(line)
    for at, field in masked:
        candidates = under[at] if at is not None else []
        hidden = [line for line in candidates if SENSITIVE in line.text] or candidates
        named = [line for line in hidden if field.embedded and str(field.path[-1]) in line.text]
        for line in named or hidden:
            line.masks_change = True


def _spread_json(change: Change) -> tuple[Object | None, Object | None]:
    """Return both sides, with each changed one-line JSON document spread to one field a line."""
    before, after = change.before, change.after
    for old_at, new_at in {(f.before_at, f.after_at) for f in change.fields if f.embedded}:
        if not old_at or not new_at:
            continue
        old, new = get_at(change.before, old_at), get_at(change.after, new_at)
        if not all(isinstance(text, str) for text in (old, new)):
            continue
        if "\n" in old.strip() and "\n" in new.strip():
            continue
        try:
            old, new = _indented(old), _indented(new)
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            continue
        if before is change.before:
            before, after = clone(before), clone(after)
        get_at(before, old_at[:-1])[old_at[-1]] = old
        get_at(after, new_at[:-1])[new_at[-1]] = new
    return before, after


def _indented(text: str) -> str:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS
    return orjson.dumps(orjson.loads(text), option=options).decode()
