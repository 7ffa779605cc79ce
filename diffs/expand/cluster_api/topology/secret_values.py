"""Which of a Cluster's values are secrets, going by their names."""

from collections.abc import Iterator

from diffs.expand.cluster_api.api.fields import text
from diffs.model.paths import Path
from diffs.model.secrets import names_a_secret
from diffs.model.values import Json, Object

Secret = tuple[Path, Json]


def secret_variables(data: Object) -> list[Path]:
    """Where the data that a patch sees holds a secret."""
    return [path for path, _ in secrets_under(data | {"builtin": None})]


def secrets_under(value: Json, path: Path = (), hidden: bool = False) -> Iterator[Secret]:
    """Whatever lies under a secret's name, be it a key or the `name` beside a `value`."""
    if isinstance(value, dict):
        for key, child in value.items():
            label = text(value, "name") if key == "value" else key
            is_label = key == "name" and "value" in value
            yield from secrets_under(
                child, (*path, key), (hidden and not is_label) or names_a_secret(label)
            )
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from secrets_under(item, (*path, index), hidden)
    elif hidden and type(value) in (str, int, float) and value != "":
        yield path, value
