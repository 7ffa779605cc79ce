"""Validates a variable's schema as the ClusterClass webhook does."""

from collections.abc import Iterator

from diffs.expand.cluster_api.api.fields import text
from diffs.merge.openapi import ValidationBudget, validate
from diffs.merge.openapi.patterns import is_invalid
from diffs.merge.problem import Problem, forbidden, invalid, required, unsupported
from diffs.model.paths import Path
from diffs.model.values import Json, Object, as_list, as_map

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_UNTYPED = ("x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string")
_RULES = "x-kubernetes-validations"


def schema_problems(schema: Object, path: Path, budget: ValidationBudget) -> Iterator[Problem]:
    yield from (problem.under(*path) for problem in _own_problems(schema, budget))
    for name, child in as_map(schema.get("properties")).items():
        yield from schema_problems(as_map(child), (*path, "properties", name), budget)
    for key in ("items", "additionalProperties"):
        if child := as_map(schema.get(key)):
            yield from schema_problems(child, (*path, key), budget)


def _own_problems(schema: Object, budget: ValidationBudget) -> Iterator[Problem]:
    kind = text(schema, "type")
    if kind and kind not in _TYPES:
        yield unsupported(kind, _TYPES, "type")
    elif not (kind or any(map(schema.get, _UNTYPED))):
        yield required("type")
    elif kind == "array" and schema.get("items") is None:
        yield required("items")
    elif schema.get("properties") and schema.get("additionalProperties"):
        yield forbidden("additionalProperties and properties are mutually exclusive")
    elif (pattern := text(schema, "pattern")) and is_invalid(pattern):
        yield invalid("must be a valid regular expression", "pattern")
    else:
        yield from _sample_problems(schema, budget)


def _sample_problems(schema: Object, budget: ValidationBudget) -> Iterator[Problem]:
    """Validate `default`, `example` and `enum` as written, before nested defaults are filled in."""
    if (default := schema.get("default")) is not None:
        found = validate(default, schema, budget=budget)
        yield from (problem.under("default") for problem in found.problems)
    samples: dict[Path, Json] = {("example",): schema.get("example")}
    samples |= {("enum", index): value for index, value in enumerate(as_list(schema.get("enum")))}
    for path, value in samples.items():
        if value is not None:
            found = validate(value, _without_rules(schema), unknown_fields=False, budget=budget)
            yield from (problem.under(*path) for problem in found.problems)


def _without_rules(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    return {key: _without_rules(child) for key, child in schema.items() if key != _RULES}
