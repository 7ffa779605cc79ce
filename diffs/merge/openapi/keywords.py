"""The checks that a schema makes on a value itself, apart from what the value holds."""

import operator
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from diffs.merge.names import annotation_problems, label_problems
from diffs.merge.openapi.budget import Meter
from diffs.merge.openapi.formats import has_format
from diffs.merge.openapi.patterns import finds
from diffs.merge.openapi.structure import EMBEDDED
from diffs.merge.problem import Problem, duplicate, invalid, required, type_name, unsupported
from diffs.model.values import Json, Object, as_list, as_map, canonical, dig, same

_SIZES: dict[type, tuple[str, str, str]] = {
    str: ("minLength", "maxLength", "characters"),
    list: ("minItems", "maxItems", "items"),
    dict: ("minProperties", "maxProperties", "properties"),
}
_BOUNDS = (
    ("minimum", "exclusiveMinimum", operator.gt, "greater than"),
    ("maximum", "exclusiveMaximum", operator.lt, "less than"),
)
_INTEGER_BITS = {"int32": 31, "int64": 63}


def type_problem(value: Json, schema: Object) -> Problem | None:
    declared = schema.get("type")
    if schema.get("x-kubernetes-int-or-string") is True:
        declared = "string" if isinstance(value, str) else "integer"
    actual = type_name(value)
    if not declared or actual == declared or (value is None and schema.get("nullable")):
        return None
    if (declared, actual) == ("number", "integer"):
        return None
    if (declared, actual) == ("integer", "number") and value.is_integer():
        return None
    return invalid(f'"{actual}": must be of type {declared}')


def value_problems(value: Json, schema: Object, meter: Meter) -> Iterator[Problem]:
    choices = as_list(schema.get("enum"))
    if choices and not any(same(value, choice) for choice in choices):
        yield unsupported(value, choices)
    if type(value) in _SIZES:
        yield from _size_problems(value, schema)
    if isinstance(value, str):
        yield from _text_problems(value, schema, meter)
    elif isinstance(value, dict):
        for name in as_list(schema.get("required")):
            if isinstance(name, str) and name not in value:
                yield required(name)
        if schema.get(EMBEDDED) is True:
            yield from _resource_problems(value)
    elif isinstance(value, list):
        yield from _duplicates(value, schema)
    elif _is_number(value):
        yield from _number_problems(value, schema)


def _resource_problems(resource: Object) -> Iterator[Problem]:
    yield from (required(key) for key in ("apiVersion", "kind") if not resource.get(key))
    for key, check in (("labels", label_problems), ("annotations", annotation_problems)):
        yield from (p.under("metadata", key) for p in check(dig(resource, "metadata", key)))


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _size_problems(value: Json, schema: Object) -> Iterator[Problem]:
    least, most, unit = _SIZES[type(value)]
    if _is_number(schema.get(least)) and len(value) < schema[least]:
        yield invalid(f"should have at least {schema[least]} {unit}")
    if _is_number(schema.get(most)) and len(value) > schema[most]:
        fault = "Too long" if isinstance(value, str) else "Too many"
        yield Problem((), f"{fault}: must have at most {schema[most]} {unit}")


def _text_problems(text: str, schema: Object, meter: Meter) -> Iterator[Problem]:
    pattern, name = schema.get("pattern"), schema.get("format")
    if isinstance(pattern, str) and not (found := finds(pattern, text, meter)):
        remark = ", which is not a valid pattern" if found is None else ""
        yield invalid(f"should match '{pattern}'{remark}")
    if isinstance(name, str) and not has_format(text, name):
        yield invalid(f"must be of type {name}")


def _number_problems(number: float, schema: Object) -> Iterator[Problem]:
    for keyword, exclusive, beyond, words in _BOUNDS:
        bound: Json = schema.get(keyword)
        if not _is_number(bound) or beyond(number, bound):
            continue
        if schema.get(exclusive) is True:
            yield invalid(f"{number}: should be {words} {bound}")
        elif number != bound:
            yield invalid(f"{number}: should be {words} or equal to {bound}")
    step = schema.get("multipleOf")
    if _is_number(step) and step and Fraction(str(number)) % Fraction(str(step)):
        yield invalid(f"{number}: should be a multiple of {step}")
    bits = _INTEGER_BITS.get(str(schema.get("format")))
    if bits and schema.get("type") == "integer" and not -(2**bits) <= number < 2**bits:
        yield invalid(f"{number}: must be of type integer with format {schema['format']}")


def item_key(item: Json, schema: Object) -> Object:
    """The key fields of an item of a list of type `map`."""
    names = map(str, as_list(schema.get("x-kubernetes-list-map-keys")))
    return {name: as_map(item).get(name) for name in names}


def _duplicates(items: list[Json], schema: Object) -> Iterator[Problem]:
    list_type = schema.get("x-kubernetes-list-type")
    if list_type not in ("map", "set") and schema.get("uniqueItems") is not True:
        return
    seen: Counter[bytes] = Counter()
    for index, item in enumerate(items):
        key = item_key(item, schema) if list_type == "map" else None
        identity = canonical(key or item)
        seen[identity] += 1
        if seen[identity] == 2:
            yield duplicate(key, index) if key else Problem((index,), "Duplicate value")
