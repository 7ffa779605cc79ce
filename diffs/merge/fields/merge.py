"""Lay an applied value over a stored one. Results share their untouched parts with the inputs."""

from collections import Counter, deque

from diffs.merge.fields.sets import is_granular_list, item_element
from diffs.merge.fields.shape import DEDUCED, LIST, Shape
from diffs.model.values import Json


def merge(stored: Json, applied: Json, shape: Shape) -> Json:
    """A null or empty collection does not clear a stored one: only giving up its fields does."""
    if shape.atomic or not stored:
        return applied
    if isinstance(stored, dict) and shape.type != LIST:
        if not isinstance(applied, dict):
            return stored if applied is None else applied
        merged = dict(stored)
        for key, child in applied.items():
            merged[key] = merge(stored[key], child, shape.child(key)) if key in stored else child
        return merged
    if is_granular_list(stored, shape) and isinstance(applied, list | None):
        return _merge_items(stored, applied, shape) if applied else stored
    return applied


def _merge_items(stored: list[Json], applied: list[Json], shape: Shape) -> list[Json]:
    old = [item_element(item, shape) for item in stored]
    new = [item_element(item, shape) for item in applied]
    inner = shape.element or DEDUCED
    if old == new:
        return [merge(a, b, inner) for a, b in zip(stored, applied, strict=True)]
    counts = Counter(old)
    # Stored duplicates cannot be told apart, so an applied item replaces them all.
    partners = {key: item for key, item in zip(old, stored, strict=True) if counts[key] == 1}
    return [
        merge(partners.get(new[index]), applied[index], inner) if is_applied else stored[index]
        for is_applied, index in _interleave(old, new)
    ]


def _interleave(old: list[bytes], new: list[bytes]) -> list[tuple[bool, int]]:
    """Applied items in their order, with the others as near their old places as that allows."""
    stored, applied = set(old), set(new)
    shared = deque(key for key in new if key in stored)
    order: list[tuple[bool, int]] = []
    taken = 0
    for index, key in enumerate(old):
        if key not in applied:
            order.append((False, index))
        elif shared and key == shared[0]:
            end = new.index(shared.popleft(), taken) + 1
            order += [(True, position) for position in range(taken, end)]
            taken = end
    return order + [(True, position) for position in range(taken, len(new))]
