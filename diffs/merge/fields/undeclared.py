"""Drops undeclared fields, as the API server does for a create or a patch that is not an apply."""

from diffs.merge.fields.shape import DEDUCED, Shape
from diffs.model.values import Json


def without_undeclared(value: Json, shape: Shape) -> Json:
    if shape is DEDUCED:
        return value
    if isinstance(value, list):
        return [without_undeclared(item, shape.element or DEDUCED) for item in value]
    if not isinstance(value, dict):
        return value
    shapes = {key: shape.fields.get(key) or shape.element for key in value}
    return {key: without_undeclared(value[key], inner) for key, inner in shapes.items() if inner}
