"""Find the values that are secret before any patch has touched them."""

from collections.abc import Iterator

from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import Json, Object, as_map
from diffs.secrets.find_in_objects import named_secrets


def secret_paths(value: Json, schema: Object | None = None) -> list[Path]:
    """List what `named_secrets` finds, and the fields that the schema marks `format: password`."""
    found = list(_by_format(value, schema, ())) if schema else []
    return found + [path for path, _ in named_secrets(value)]


def _by_format(value: Json, schema: Object, path: Path) -> Iterator[Path]:
    if schema.get("format") == "password":
        yield path
    elif isinstance(value, dict):
        properties, others = as_map(schema.get("properties")), schema.get("additionalProperties")
        for key, child in value.items():
            if inner := as_map(properties.get(key) or others):
                yield from _by_format(child, inner, (*path, key))
    elif isinstance(value, list) and (items := as_map(schema.get("items"))):
        for index, item in enumerate(value):
            yield from _by_format(item, items, (*path, index))


def secret_values(traced: Traced) -> Iterator[str]:
    for path in traced.sensitive:
        for _, value in leaves(get_at(traced.body, path)):
            if isinstance(value, str) and value and MARKER not in value:
                yield value
