"""Sets of field paths. Ownership is arithmetic on these."""

from typing import TypeAlias

import orjson

from diffs.merge.fields.shape import DEDUCED, LIST, Shape
from diffs.model.paths import Key, Member, Path, Step
from diffs.model.values import Json, canonical

# A field's name, or a list item as managedFields spells it: b'k:{"name":"app"}' or b'v:"x"'.
# Plain strings and bytes hash many times as fast as the model's Key and Member.
Element: TypeAlias = str | bytes
FieldPath: TypeAlias = tuple[Element, ...]
FieldSet: TypeAlias = set[FieldPath]


def item_element(item: Json, shape: Shape) -> bytes:
    """Return the path element that identifies an item of a keyed list or a set."""
    if not shape.keys or not isinstance(item, dict):
        return b"v:" + canonical(item)
    key = {}
    for name, default in shape.keys:
        if name in item:
            key[name] = item[name]
        elif default is not None:
            key[name] = default
    return b"k:" + orjson.dumps(key)


def is_granular_list(value: Json, shape: Shape) -> bool:
    return shape.type == LIST and not shape.atomic and isinstance(value, list)


def field_set(value: Json, shape: Shape) -> FieldSet:
    """The fields that applying `value` would own."""
    found: FieldSet = set()
    _collect(value, shape, (), found)
    return found


def _collect(value: Json, shape: Shape, path: FieldPath, found: FieldSet) -> None:
    if isinstance(value, dict):
        fields = shape.fields
        for key, child in value.items():
            here = (*path, key)
            inner = fields.get(key)
            if inner is None:
                found.add(here)
                inner = shape.element or DEDUCED
            if inner.atomic or (not child and child != []):
                found.add(here)
            else:
                _collect(child, inner, here, found)
    elif is_granular_list(value, shape):
        inner = shape.element or DEDUCED
        for item in value:
            here = (*path, item_element(item, shape))
            found.add(here)
            if not inner.atomic:
                _collect(item, inner, here, found)
    else:
        found.add(path)


def with_named_parents(paths: FieldSet, root: Shape) -> FieldSet:
    """`paths` and the declared fields above them: to own a field is to need its struct."""
    shapes: dict[FieldPath, Shape] = {(): root}
    closed = set(paths)

    def visit(path: FieldPath) -> Shape:
        parent, last = shapes.get(path[:-1]) or visit(path[:-1]), path[-1]
        if isinstance(last, str) and last in parent.fields:
            closed.add(path)
            shape = parent.fields[last]
        else:
            shape = parent.element or DEDUCED
        shapes[path] = shape
        return shape

    for parent in {path[:-1] for path in paths}:
        if parent not in shapes:
            visit(parent)
    return closed


def parents(paths: FieldSet) -> FieldSet:
    """Every path that leads to one of `paths`."""
    return {path[:end] for path in paths for end in range(1, len(path))}


def outermost(paths: FieldSet) -> list[FieldPath]:
    """The paths that lie under no other, in a fixed order."""
    tops = (p for p in paths if not any(p[:end] in paths for end in range(1, len(p))))
    return sorted(tops, key=repr)


def model_path(path: FieldPath) -> Path:
    return tuple(map(_step, path))


def _step(element: Element) -> Step:
    if isinstance(element, str):
        return element
    value = orjson.loads(element[2:])
    return Key(tuple(value.items())) if element.startswith(b"k:") else Member(value)
