"""Find the fields that differ between two values, with DeepDiff.

DeepDiff is slow on whole objects, and pairs list items by index. So it is given a pruned pair:
equal subtrees are dropped, each list becomes a map of its paired items, and each value at the end
of a branch becomes a number. DeepDiff finds the paths that differ in that pair, and each path is
then followed through the real values.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Final, TypeAlias

import orjson

from diffs.compare.pairing import Pair, pair_items
from diffs.model.change import FieldChange, Op
from diffs.model.paths import Key, Path
from diffs.model.values import ABSENT, Json, Object, canonical, same

_OPS: Final[dict[str, Op]] = {
    "dictionary_item_added": "add",
    "dictionary_item_removed": "remove",
    "values_changed": "change",
}
_LARGEST_CACHED: Final = 4096
# orjson nests 255 levels at most, which JSON inside a string could exceed.
_DEEPEST: Final = 250

# The keys that lead to a difference in a pruned pair, and the kind of difference.
_Difference: TypeAlias = tuple[tuple[str, ...], Op]


def field_changes(
    before: Json, after: Json, embedded_json: bool = False
) -> tuple[FieldChange, ...]:
    """List the changed fields. With `embedded_json`, also compare JSON in strings by field."""
    if same(before, after):
        return ()
    comparison = _Comparison(before, after, embedded_json)
    pruned = orjson.dumps(comparison.pruned())
    # Objects that change the same fields have the same pruned pair, so they share one result.
    differences = (_cached_deep_diff if len(pruned) < _LARGEST_CACHED else _deep_diff)(pruned)
    return tuple(comparison.field_at(keys, op) for keys, op in differences)


def _deep_diff(pruned: bytes) -> tuple[_Difference, ...]:
    from deepdiff import DeepDiff

    old, new = orjson.loads(pruned)
    # By default DeepDiff skips keys that start with `__`, and reports unlike maps as one change.
    tree = DeepDiff(
        old, new, view="tree", ignore_private_variables=False, threshold_to_diff_deeper=0
    )
    return tuple(
        sorted(
            (tuple(level.path(output_format="list")), _OPS[report])
            for report, levels in tree.items()
            for level in levels
        )
    )


_cached_deep_diff = lru_cache(maxsize=1024)(_deep_diff)


class _Comparison:
    def __init__(self, before: Json, after: Json, embedded_json: bool) -> None:
        self._before, self._after = before, after
        self._embedded_json = embedded_json
        self._numbers: dict[bytes, int] = {}
        # The parsed form of each pair of strings that is compared as JSON.
        self._documents: dict[tuple[str, str], tuple[Json, Json]] = {}

    def pruned(self) -> tuple[Json, Json]:
        return self._prune(self._before, self._after, self._embedded_json, 0)

    def _prune(self, before: Json, after: Json, may_parse: bool, depth: int) -> tuple[Json, Json]:
        """Reduce two unequal values to nested maps that hold only their unequal parts."""
        if may_parse and depth < _DEEPEST and (documents := _parse_both(before, after)):
            self._documents[before, after] = documents
            return self._prune(*documents, False, depth)
        is_nested = type(before) is type(after) and isinstance(before, dict | list)
        if not is_nested or depth == _DEEPEST:
            return self._number(before), self._number(after)
        old: Object = {}
        new: Object = {}
        for key, left, right in _children(before, after):
            if not same(left, right):
                left, right = self._prune(left, right, may_parse, depth + 1)
                if left is not ABSENT:
                    old[key] = left
                if right is not ABSENT:
                    new[key] = right
        return old, new

    def _number(self, value: Json) -> Json:
        """Give equal values equal numbers. Given strings, DeepDiff would also diff their lines."""
        if value is ABSENT:
            return value
        return self._numbers.setdefault(canonical(value), len(self._numbers))

    def field_at(self, keys: tuple[str, ...], op: Op) -> FieldChange:
        """Follow the keys of a difference in the pruned pair through the real values."""
        before, after, embedded = self._before, self._after, False
        path: Path = ()
        before_at: Path | None = ()
        after_at: Path | None = ()
        places: tuple[str | int | None, str | int | None]
        for key in keys:
            if isinstance(before, str):
                (before, after), embedded = self._documents[before, after], True
            if isinstance(before, dict):
                path += (key,)
                places = (key if key in before else None), (key if key in after else None)
                before, after = before.get(key, ABSENT), after.get(key, ABSENT)
            else:
                pair = _pair_of(key)
                path += (pair.step,)
                places = pair.before, pair.after
                before, after = places if pair.moved else _items(pair, before, after)
                op = "move" if pair.moved else op
            if not embedded:
                before_at, after_at = _below(before_at, places[0]), _below(after_at, places[1])
        return FieldChange(path, op, before, after, before_at, after_at, embedded)


def _children(before: Json, after: Json) -> Iterator[tuple[str, Json, Json]]:
    """Yield the key and both values of each entry of two maps, or paired item of two lists."""
    if isinstance(before, dict):
        for key in sorted(before.keys() | after.keys()):
            yield key, before.get(key, ABSENT), after.get(key, ABSENT)
        return
    for order, pair in enumerate(pair_items(before, after)):
        if pair.moved:  # A map has no order, so a move is an entry that holds the two positions.
            yield _key_of(pair, 2 * order), f"from {pair.before}", f"to {pair.after}"
        items = _items(pair, before, after)
        if not same(*items):
            yield _key_of(pair._replace(moved=False), 2 * order + 1), *items


def _items(pair: Pair, before: list[Json], after: list[Json]) -> tuple[Json, Json]:
    return (
        ABSENT if pair.before is None else before[pair.before],
        ABSENT if pair.after is None else after[pair.after],
    )


def _key_of(pair: Pair, order: int) -> str:
    """Write a pair of list items as a map key. The keys of a list sort by `order`."""
    step = pair.step.fields if isinstance(pair.step, Key) else pair.step
    return orjson.dumps([f"{order:09}", step, *pair[1:]]).decode()


@lru_cache(maxsize=1024)
def _pair_of(key: str) -> Pair:
    _, step, *rest = orjson.loads(key)
    return Pair(step if isinstance(step, int) else Key(tuple(map(tuple, step))), *rest)


def _below(at: Path | None, place: str | int | None) -> Path | None:
    return None if at is None or place is None else (*at, place)


def _parse_both(before: Json, after: Json) -> tuple[Json, Json] | None:
    """Parse two JSON documents, unless they differ only in spelling, which parsing would hide."""
    old, new = _parse(before), _parse(after)
    return None if old is None or type(old) is not type(new) or same(old, new) else (old, new)


def _parse(value: Json) -> Json:
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return None
    try:
        parsed = orjson.loads(value)
        canonical(parsed)  # Refuses what is nested too deeply to compare.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return parsed
