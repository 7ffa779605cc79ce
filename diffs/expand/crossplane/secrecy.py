"""Which values are secret before any patch has touched them."""

from collections.abc import Iterator
from functools import lru_cache

from diffs.expand.crossplane.traced import Traced
from diffs.gotemplate.unknown import MARKER
from diffs.model.paths import Path, get_at, leaves
from diffs.model.secrets import names_a_secret
from diffs.model.values import Json, Object, as_map

_is_secret_name = lru_cache(maxsize=4096)(names_a_secret)


def secret_paths(value: Json, schema: Object | None = None) -> list[Path]:
    """A Secret's data, text under a name such as `dbPassword`, and `format: password` fields."""
    if isinstance(value, dict) and value.get("kind") == "Secret":
        return [(part, key) for part in ("data", "stringData") for key in as_map(value.get(part))]
    found: list[Path] = []
    _search(value, schema or {}, (), "", found)
    return found


def _search(value: Json, schema: Object, path: Path, name: str, found: list[Path]) -> None:
    if isinstance(value, dict):
        properties = as_map(schema.get("properties"))
        for key, child in value.items():
            if key != "managedFields":
                inner = as_map(properties.get(key) or schema.get("additionalProperties"))
                label = str(value.get("name", key)) if key == "value" else key
                _search(child, inner, (*path, key), label, found)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _search(item, as_map(schema.get("items")), (*path, index), name, found)
    elif value and not isinstance(value, bool):
        by_name = isinstance(value, str) and _is_secret_name(name)
        if by_name or schema.get("format") == "password":
            found.append(path)


def secret_values(traced: Traced) -> Iterator[str]:
    for path in traced.sensitive:
        for _, value in leaves(get_at(traced.body, path)):
            if isinstance(value, str) and value and MARKER not in value:
                yield value
