"""Remove what a manager no longer applies and nobody else owns."""

from diffs.merge.fields.sets import (
    FieldPath,
    FieldSet,
    field_set,
    is_granular_list,
    item_element,
    parents,
    with_named_parents,
)
from diffs.merge.fields.shape import DEDUCED, Shape
from diffs.model.values import Json, Object


def prune(merged: Object, shape: Shape, previous: FieldSet, owned: FieldSet) -> Object:
    """`previous` is what the manager last applied; `owned` is what anyone, itself too, owns now.

    A struct that loses its last owned field goes whole, with the defaults in it.
    """
    if previous <= owned:
        return merged
    previous, owned = with_named_parents(previous, shape), with_named_parents(owned, shape)
    present = _fields(merged, shape)
    untouched = _fields(_without(merged, shape, previous), shape)
    needed = _fields(_without(merged, shape, present - untouched - owned), shape)
    pruned: Object = _without(merged, shape, (present - needed) & previous)
    return pruned


def _fields(value: Json, shape: Shape) -> FieldSet:
    return with_named_parents(field_set(value or {}, shape), shape)


def _without(value: Object, shape: Shape, unwanted: FieldSet) -> Json:
    return _remove(value, shape, (), unwanted, parents(unwanted))


def _remove(
    value: Json, shape: Shape, path: FieldPath, unwanted: FieldSet, above: FieldSet
) -> Json:
    """A collection that is emptied becomes null, as on the server."""
    if path and path not in above:
        return value
    if isinstance(value, dict):
        return {
            key: _remove(child, shape.child(key), here, unwanted, above)
            for key, child in value.items()
            if (here := (*path, key)) not in unwanted
        } or None
    if is_granular_list(value, shape):
        return [
            _remove(item, shape.element or DEDUCED, here, unwanted, above)
            for item in value
            if (here := (*path, item_element(item, shape))) not in unwanted
        ] or None
    return value
