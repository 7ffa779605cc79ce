"""Find the fields that differ between two values of one shape."""

from typing import NamedTuple

from diffs.merge.fields.sets import Element, FieldPath, FieldSet, is_granular_list, item_element
from diffs.merge.fields.shape import DEDUCED, LIST, Shape
from diffs.model.values import ABSENT, Json, same


class Comparison(NamedTuple):
    # Added or modified.
    written: FieldSet
    removed: FieldSet


def compare(old: Json, new: Json, shape: Shape) -> Comparison:
    comparison = Comparison(set(), set())
    _compare(old, new, shape, (), comparison)
    return comparison


def _compare(old: Json, new: Json, shape: Shape, path: FieldPath, found: Comparison) -> None:
    if same(old, new):
        return
    before, after = _children(old, shape), _children(new, shape)
    if new is ABSENT:
        found.removed.add(path)
    elif old is ABSENT or not (before or after) or _is_leaf(old, new):
        found.written.add(path)
    for element in before.keys() | after.keys():
        inner = shape.child(element) if isinstance(element, str) else shape.element or DEDUCED
        pair = before.get(element, ABSENT), after.get(element, ABSENT)
        _compare(*pair, inner, (*path, element), found)


def _is_leaf(old: Json, new: Json) -> bool:
    """Tell whether the value changes its type, and so is replaced whole."""
    return old is not None and new is not None and type(old) is not type(new)


def _children(value: Json, shape: Shape) -> dict[Element, Json]:
    if is_granular_list(value, shape):
        items: dict[Element, Json] = {}
        for item in value:
            element = item_element(item, shape)
            # Stored duplicates of a key are one opaque value.
            items[element] = [items[element], item] if element in items else item
        return items
    granular = isinstance(value, dict) and not shape.atomic and shape.type != LIST
    return value if granular else {}
