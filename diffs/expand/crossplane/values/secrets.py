"""Which values are secret before any patch has touched them."""

from collections.abc import Iterator

from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER
from diffs.model.paths import Path, get_at, leaves
from diffs.model.secrets import names_a_secret
from diffs.model.values import Json, Object, as_map


def secret_paths(value: Json, schema: Object | None = None) -> list[Path]:
    """A Secret's data, text under a name such as `dbPassword`, and `format: password` fields."""
    if isinstance(value, dict) and value.get("kind") == "Secret":
        return [(part, key) for part in ("data", "stringData") for key in as_map(value.get(part))]
    found = list(_by_format(value, schema, ())) if schema else []
    _by_name(value, (), "", found)
    return found


def _by_name(value: Json, path: Path, name: str, found: list[Path]) -> None:
    if type(value) is dict:
        for key, child in value.items():
            label = str(value.get("name", key)) if key == "value" else key
            if key != "managedFields" and (type(child) is not str or names_a_secret(label)):
                _by_name(child, (*path, key), label, found)
    elif type(value) is list:
        for index, item in enumerate(value):
            _by_name(item, (*path, index), name, found)
    elif type(value) is str and value and names_a_secret(name):
        found.append(path)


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
