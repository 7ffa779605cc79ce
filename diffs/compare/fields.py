"""The fields that differ between two values, by DeepDiff.

DeepDiff is slow on whole objects and pairs list items by index. So it is given a narrowed pair:
equal subtrees are dropped, and lists are turned into maps of paired items.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Final

import orjson

from diffs.compare.pairing import pair_items
from diffs.model.change import FieldChange, Op
from diffs.model.paths import Path, Step
from diffs.model.values import ABSENT, Json, Object, canonical, same

_OPS: Final[dict[str, Op]] = {
    "dictionary_item_added": "add",
    "dictionary_item_removed": "remove",
    "values_changed": "change",
    "type_changes": "change",
}
_LARGEST_CACHED: Final = 4096


def field_changes(
    before: Json, after: Json, embedded_json: bool = False
) -> tuple[FieldChange, ...]:
    """With `embedded_json`, two strings that hold JSON are compared by their fields."""
    narrowing = _Narrowing(embedded_json)
    old: Object = {}
    new: Object = {}
    narrowing.add(FieldChange((), "change", before, after, (), ()), old, new)
    if not narrowing.fields:
        return ()
    pair = orjson.dumps([old, new])
    # A fleet repeats one edit many times over.
    found = (_cached_deep_diff if len(pair) < _LARGEST_CACHED else _deep_diff)(pair)
    return tuple(
        field if field.op == "move" else replace(field, op=found[number])
        for number, field in enumerate(narrowing.fields)
        if number in found or field.op == "move"
    )


def _deep_diff(pair: bytes) -> dict[int, Op]:
    from deepdiff import DeepDiff

    old, new = orjson.loads(pair)
    tree = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0)
    return {
        int(level.path(output_format="list")[-1]): _OPS[report]
        for report, levels in tree.items()
        for level in levels
    }


_cached_deep_diff = lru_cache(maxsize=1024)(_deep_diff)


class _Narrowing:
    """Numbers each place that may differ, and files its two values under that number."""

    def __init__(self, embedded_json: bool) -> None:
        self.embedded_json = embedded_json
        self.fields: list[FieldChange] = []

    def add(self, field: FieldChange, old: Object, new: Object) -> None:
        if same(field.before, field.after):
            return
        if self.embedded_json and not field.embedded:
            field = _opened(field)
        if type(field.before) is type(field.after) and isinstance(field.before, dict | list):
            for child in _children(field):
                if child.op == "move":
                    self.fields.append(child)
                else:
                    self.add(child, old, new)
            return
        number = str(len(self.fields))
        self.fields.append(field)
        # As JSON text, since DeepDiff would descend into containers and line-diff strings.
        for side, value in ((old, field.before), (new, field.after)):
            if value is not ABSENT:
                side[number] = canonical(value).decode()


def _children(parent: FieldChange) -> Iterator[FieldChange]:
    before, after = parent.before, parent.after
    if isinstance(before, dict):
        for key in sorted(before.keys() | after.keys()):
            old, new = before.get(key, ABSENT), after.get(key, ABSENT)
            if not same(old, new):
                yield _child(parent, key, key, key, old, new)
        return
    for pair in pair_items(before, after):
        old = ABSENT if pair.before is None else before[pair.before]
        new = ABSENT if pair.after is None else after[pair.after]
        child = _child(parent, pair.step, pair.before, pair.after, old, new)
        if pair.moved:
            yield replace(child, op="move", before=pair.before, after=pair.after)
        yield child


def _child(
    parent: FieldChange,
    step: Step,
    old_step: str | int | None,
    new_step: str | int | None,
    old: Json,
    new: Json,
) -> FieldChange:
    def below(at: Path | None, index: str | int | None, value: Json) -> Path | None:
        if parent.embedded:
            return at
        return None if value is ABSENT or at is None or index is None else (*at, index)

    before_at, after_at = (
        below(parent.before_at, old_step, old),
        below(parent.after_at, new_step, new),
    )
    path = (*parent.path, step)
    return FieldChange(path, "change", old, new, before_at, after_at, parent.embedded)


def _opened(field: FieldChange) -> FieldChange:
    """The field with its JSON parsed, unless that would hide a change of spelling alone."""
    old, new = _parse(field.before), _parse(field.after)
    if old is None or type(old) is not type(new) or same(old, new):
        return field
    return replace(field, before=old, after=new, embedded=True)


def _parse(value: Json) -> Json:
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return None
    try:
        parsed = orjson.loads(value)
        canonical(parsed)  # Refuses what is nested too deeply to compare.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return parsed
