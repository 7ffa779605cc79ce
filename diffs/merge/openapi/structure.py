"""Defaulting and pruning."""

import orjson

from diffs.model.errors import LimitError
from diffs.model.values import Json, Object, as_map

RESOURCE_FIELDS = frozenset({"apiVersion", "kind", "metadata"})
EMBEDDED = "x-kubernetes-embedded-resource"
PRESERVE = "x-kubernetes-preserve-unknown-fields"
_NO_SCHEMA: Object = {}
# What etcd takes for a whole object by default.
_MOST_ADDED_BYTES = 1536 * 1024


def field_schema(schema: Object, name: str) -> Object | None:
    """Return the schema of an object's field, or None if the field is not declared."""
    child = as_map(schema.get("properties")).get(name)
    if child is None:
        child = schema.get("additionalProperties")
    if isinstance(child, dict):
        return child
    return _NO_SCHEMA if child is True else None


def keeps_unknown(schema: Object, name: str) -> bool:
    return schema.get(PRESERVE) is True or is_resource_field(schema, name)


def is_resource_field(schema: Object, name: str) -> bool:
    return name in RESOURCE_FIELDS and schema.get(EMBEDDED) is True


def apply_defaults(value: Json, schema: Object) -> Json:
    """Fill in missing fields, and nulls that are not nullable. Defaults get defaults too."""
    return _Defaults().fill(value, schema)


class _Defaults:
    """Lists of defaults within defaults multiply, so what is added is counted."""

    def __init__(self) -> None:
        self._added = 0

    def fill(self, value: Json, schema: Object) -> Json:
        if value is None and not schema.get("nullable"):
            value = self._default(schema)
        if isinstance(value, list):
            items = as_map(schema.get("items"))
            return [self.fill(item, items) for item in value] if items else value
        if not isinstance(value, dict):
            return value
        filled = dict(value)
        for name, child in as_map(schema.get("properties")).items():
            if name not in value and isinstance(child, dict) and child.get("default") is not None:
                self._added += len(name)
                filled[name] = self._default(child)
        for name, child in filled.items():
            if (child is None or isinstance(child, dict | list)) and (
                inner := field_schema(schema, name)
            ):
                filled[name] = self.fill(child, inner)
        return filled

    def _default(self, schema: Object) -> Json:
        default = schema.get("default")
        if default is not None:
            self._added += len(orjson.dumps(default))
            if self._added > _MOST_ADDED_BYTES:
                raise LimitError("the schema's defaults add over 1.5 MB to one object")
        return default


def prune(value: Json, schema: Object, keep_nulls: bool = False) -> Json:
    """Drop undeclared fields, and nulls that are neither nullable nor have a default."""
    if isinstance(value, list):
        items = as_map(schema.get("items"))
        if schema.get(PRESERVE) is True:
            items = items | {PRESERVE: True}
        return [prune(item, items, keep_nulls) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, child in value.items():
        inner = None if is_resource_field(schema, name) else field_schema(schema, name)
        if inner is None:
            if keeps_unknown(schema, name):
                kept[name] = child
        elif isinstance(child, dict | list):
            kept[name] = prune(child, inner, keep_nulls)
        elif child is not None or keep_nulls or _takes_null(inner):
            kept[name] = child
    return kept


def _takes_null(schema: Object) -> bool:
    return schema is _NO_SCHEMA or bool(schema.get("nullable")) or "default" in schema
