"""Reject what the server refuses before merging: undeclared fields, wrong types, bad list keys."""

from collections.abc import Iterator
from difflib import get_close_matches

from diffs.merge.fields.sets import item_element, model_path
from diffs.merge.fields.shape import ANY, DEDUCED, LIST, MAP, Shape
from diffs.merge.problem import UNDECLARED, Problem, quoted, type_name
from diffs.model.paths import server_notation
from diffs.model.values import Json, Object

# The server merges a CRD's `items` and `additionalProperties` as raw JSON, and decodes them later.
_UNTYPED = "apiextensions.v1.JSONSchemaPropsOr"
_NUMBER = ("numeric (int or float)", (int, float))
_SCALAR = ("a scalar", (str, int, float, bool))
_ACCEPTED: dict[str, tuple[str, tuple[type, ...]]] = {
    MAP: ("map", (dict,)),
    LIST: ("list", (list,)),
    ANY: ("anything", (dict, list, str, int, float, bool)),
    "string": ("string", (str,)),
    "byte": ("string", (str,)),
    "boolean": ("boolean", (bool,)),
    "integer": _NUMBER,
    "int32": _NUMBER,
    "number": _NUMBER,
}


def shape_problems(value: Json, shape: Shape) -> list[Problem]:
    if value is None or shape is DEDUCED or shape.name.startswith(_UNTYPED):
        return []
    expected, types = _ACCEPTED.get(shape.type, _SCALAR)
    if type(value) not in types:
        hint = "; put it in quotes" if types == (str,) and type(value) in _SCALAR[1] else ""
        return [Problem((), f"expected {expected}, got {type_name(value)}{hint}")]
    if isinstance(value, dict):
        return _map_problems(value, shape)
    return list(_list_problems(value, shape)) if shape.type == LIST else []


def _map_problems(value: Object, shape: Shape) -> list[Problem]:
    problems = []
    for key, child in value.items():
        inner = shape.fields.get(key) or shape.element
        if inner is None:
            close = get_close_matches(key[:100], shape.fields, n=1, cutoff=0.75)
            hint = f"; did you mean {close[0]}?" if close else ""
            problems.append(Problem((key,), UNDECLARED + hint))
        elif (inner.type != "string" or type(child) is not str) and (
            found := shape_problems(child, inner)
        ):
            problems += [problem.under(key) for problem in found]
    return problems


def _list_problems(items: list[Json], shape: Shape) -> Iterator[Problem]:
    seen = set()
    for index, item in enumerate(items):
        found = shape_problems(item, shape.element or DEDUCED)
        if shape.atomic:
            yield from (problem.under(index) for problem in found)
            continue
        element = item_element(item, shape)
        if fault := _key_fault(item, element, shape):
            yield Problem((), f"element {index}: {fault}")
        elif element in seen:
            yield Problem(
                (), f"duplicate entries for key {server_notation(model_path((element,)))}"
            )
        elif found:
            steps = model_path((element,)) if shape.keys else (index,)
            yield from (problem.under(*steps) for problem in found)
        seen.add(element)


def _key_fault(item: Json, element: bytes, shape: Shape) -> str | None:
    if not shape.keys:
        scalar = item is not None and not isinstance(item, dict | list)
        return None if scalar else f"a set may not have an element of type {type_name(item)}"
    if not isinstance(item, dict):
        return f"associative list with keys may not have an element of type {type_name(item)}"
    if element == b"k:{}":
        names = quoted([name for name, _ in shape.keys])
        return f"associative list with keys has an element that omits all key fields {names}"
    return None
