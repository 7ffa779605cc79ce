"""Guess the shape of a kind that has no schema from the way its fields are owned.

Where the records do not settle it, a value is taken to be atomic. That can show a change that
will not happen, but it cannot hide one.
"""

from typing import Final

import orjson

from diffs.merge.fields.managed import entries_of, parse_element
from diffs.merge.fields.sets import item_element
from diffs.merge.fields.shape import ANY, DEDUCED, LIST, Shape
from diffs.model.values import Json, Object, as_list, as_map

_ATOMIC: Final = Shape(ANY, element=DEDUCED, atomic=True)
_UNSETTLED: Final = Shape(ANY, element=DEDUCED)


def learn_shape(stored: Object, applied: Object, known: Shape) -> Shape:
    """`known` has the fields that every resource has."""
    records = [as_map(entry.get("fieldsV1")) for entry in entries_of(stored)]
    shape = _map_shape(records, [stored], [applied])
    shape.fields |= known.fields
    return shape


def _learn(records: list[Object], stored: list[Json], applied: list[Json]) -> Shape:
    prefixes = {text[:2] for record in records for text in record}
    if "f:" in prefixes:
        return _map_shape(records, stored, applied)
    if prefixes & {"k:", "v:"}:
        return _list_shape(records, stored, applied)
    return _learn_leaf(stored)


def _learn_leaf(stored: list[Json]) -> Shape:
    return _ATOMIC if any(stored) else _UNSETTLED


def _map_shape(records: list[Object], stored: list[Json], applied: list[Json]) -> Shape:
    fields = {}
    maps = [value for value in stored if isinstance(value, dict)]
    for text in {text for record in records for text in record if text.startswith("f:")}:
        name, below = text[2:], [as_map(record.get(text)) for record in records]
        values = [value.get(name) for value in maps]
        if any(below):
            fields[name] = _learn(below, values, [as_map(value).get(name) for value in applied])
        else:
            fields[name] = _learn_leaf(values)
    return Shape(ANY, fields, DEDUCED)


def _list_shape(records: list[Object], stored: list[Json], applied: list[Json]) -> Shape:
    names: set[str] = set()
    item_records = []
    for record in records:
        for text, child in record.items():
            element = parse_element(text)
            if isinstance(element, bytes) and element.startswith(b"k:"):
                names.update(orjson.loads(element[2:]))
                item_records.append(as_map(child))
    shape = Shape(LIST, element=DEDUCED, keys=tuple((name, None) for name in sorted(names)))
    if not all(value is None or _fits(value, shape) for value in applied):
        return _ATOMIC
    if names:
        shape.element = _learn(item_records, _items(stored), _items(applied))
    return shape


def _items(lists: list[Json]) -> list[Json]:
    return [item for value in lists for item in as_list(value)]


def _fits(items: Json, shape: Shape) -> bool:
    """Tell whether the list's items are distinct without knowing the defaults of their keys."""
    if not isinstance(items, list):
        return False
    complete = all(name in as_map(item) for item in items for name, _ in shape.keys)
    return complete and len({item_element(item, shape) for item in items}) == len(items)
