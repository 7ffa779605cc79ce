"""Which item of an old list is which item of the new one."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import Final, NamedTuple

from diffs.model.paths import Key, Step
from diffs.model.values import Json, canonical

# The first of these that every item has, and that tells all items apart, is the list's key.
_KEYS: Final = (
    ("mountPath",),
    ("name",),
    ("kind", "name"),
    ("containerPort",),
    ("containerPort", "protocol"),
    ("port",),
    ("port", "protocol"),
    ("class",),
    ("Sid",),
    ("key",),
    ("path",),
    ("host",),
    ("topologyKey",),
    ("ip",),
)


class Pair(NamedTuple):
    """Indexes in the old and new list; None where the item is not in that one."""

    step: Step
    before: int | None
    after: int | None
    moved: bool = False


def pair_items(before: list[Json], after: list[Json]) -> list[Pair]:
    for names in _KEYS:
        old = _keys(before, names)
        new = None if old is None else _keys(after, names)
        if old is not None and new is not None:
            return _pair_by_key(old, new)
    return _pair_by_value(before, after)


def _keys(items: list[Json], names: tuple[str, ...]) -> dict[Key, int] | None:
    keys = {}
    for index, item in enumerate(items):
        if not isinstance(item, dict) or any(type(item.get(n)) not in (str, int) for n in names):
            return None
        keys[Key(tuple((name, item[name]) for name in names))] = index
    return keys if len(keys) == len(items) else None


def _pair_by_key(old: dict[Key, int], new: dict[Key, int]) -> list[Pair]:
    old_order = [key for key in old if key in new]
    new_order = [key for key in new if key in old]
    in_place = {old_order[index] for index, _ in _common(old_order, new_order)}
    removed = [Pair(key, index, None) for key, index in old.items() if key not in new]
    return removed + [
        Pair(key, old.get(key), index, key in old and key not in in_place)
        for key, index in new.items()
    ]


def _pair_by_value(before: list[Json], after: list[Json]) -> list[Pair]:
    """Equal items pair first. What is left between two of them pairs by position."""
    old, new = list(map(canonical, before)), list(map(canonical, after))
    anchors = _common(old, new)
    loose_old = set(range(len(old))) - {index for index, _ in anchors}
    loose_new = set(range(len(new))) - {index for _, index in anchors}
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    for index in sorted(loose_old):
        waiting[old[index]].append(index)
    pairs = []
    for index in sorted(loose_new):
        if waiting[new[index]]:
            came_from = waiting[new[index]].popleft()
            pairs.append(Pair(index, came_from, index, moved=True))
            loose_old.remove(came_from)
            loose_new.remove(index)
    old_start = new_start = 0
    for old_end, new_end in [*anchors, (len(old), len(new))]:
        gone = [index for index in range(old_start, old_end) if index in loose_old]
        come = [index for index in range(new_start, new_end) if index in loose_new]
        pairs += (Pair(j, i, j) for i, j in zip(gone, come, strict=False))
        pairs += (Pair(i, i, None) for i in gone[len(come) :])
        pairs += (Pair(j, None, j) for j in come[len(gone) :])
        old_start, new_start = old_end + 1, new_end + 1
    return pairs


def _common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The index pairs of a longest common subsequence."""
    if old == new:
        return [(index, index) for index in range(len(old))]
    if set(old).isdisjoint(new):
        return []
    from rapidfuzz.distance import Indel

    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(x, len(numbers)) for x in side] for side in (old, new))
    return [
        (block.src_start + offset, block.dest_start + offset)
        for block in Indel.opcodes(left, right)
        if block.tag == "equal"
        for offset in range(block.src_end - block.src_start)
    ]
