"""Where a Kubernetes object holds secrets."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

import orjson

from diffs.model.paths import Path, leaves
from diffs.model.resource import LAST_APPLIED
from diffs.model.secrets import is_credential_field, names_a_secret
from diffs.model.values import Json, Object, as_map

_HINTS: Final = (b"pass", b"token", b"secret", b"cred", b"pw", b"dsn")
_KEY_HINT = re.compile(rb'key(?<!"key)s?["_.-]')
_SECRET_BODIES: Final = ("data", "stringData")
# Tools that keep a compressed or partial copy of the manifest in an annotation.
_COPY_ANNOTATIONS: Final = frozenset(
    {
        LAST_APPLIED,
        "banzaicloud.com/last-applied",
        "kapp.k14s.io/original",
        "kapp.k14s.io/original-diff",
        "objectset.rio.cattle.io/applied",
    }
)


@dataclass
class Secrets:
    """The paths to hide in one object, and their values in clear."""

    paths: set[Path] = field(default_factory=set)
    values: set[str] = field(default_factory=set)

    def hide(self, path: Path, value: Json) -> None:
        for below, leaf in leaves(value, path):
            if leaf is not None and not isinstance(leaf, dict | list):
                self.paths.add(below)
                self.values.add(str(leaf))


def find_secrets(body: Object | None) -> Secrets:
    found = Secrets()
    if body is None or body.get("kind") == "CustomResourceDefinition":
        return found
    # Most objects hold none, and this rules them out far faster than a walk.
    text = orjson.dumps(body).lower()
    if any(hint in text for hint in _HINTS) or _KEY_HINT.search(text):
        _search(body, (), found)
    return found


def _search(value: Json, path: Path, found: Secrets) -> None:
    if isinstance(value, list):
        for index, item in enumerate(value):
            _search(item, (*path, index), found)
        return
    if not isinstance(value, dict):
        return
    if value.get("kind") == "Secret":
        _hide_secret_object(value, path, found)
    name = value.get("name")
    if "value" in value and isinstance(name, str) and names_a_secret(name):
        found.hide((*path, "value"), value["value"])
    for key, child in value.items():
        if isinstance(child, dict | list):
            _search(child, (*path, key), found)
        elif not isinstance(child, bool) and is_credential_field(key):
            found.hide((*path, key), child)
        elif isinstance(child, str) and child.startswith("{"):
            _search_copy(child, (*path, key), found)


def _hide_secret_object(secret: Object, path: Path, found: Secrets) -> None:
    # A misspelt `stringdata` is refused by the server, but its values are still secret.
    for key in secret.keys() - {"apiVersion", "kind", "metadata", "type", "immutable"}:
        if key in _SECRET_BODIES or not path or "data" in key.lower():
            found.hide((*path, key), secret[key])
    found.values.update(_decoded(as_map(secret.get("data"))))
    for key in _COPY_ANNOTATIONS & as_map(as_map(secret.get("metadata")).get("annotations")).keys():
        found.paths.add((*path, "metadata", "annotations", key))


def _decoded(data: Object) -> Iterator[str]:
    for encoded in data.values():
        try:
            yield base64.b64decode(str(encoded)).decode()
        except ValueError:
            continue  # Binary, or not base64 at all: its text is hidden as it stands.


def _search_copy(text: str, path: Path, found: Secrets) -> None:
    """A manifest kept as JSON in an annotation is hidden whole if it holds any secret."""
    if path[-2:-1] != ("annotations",):
        return
    try:
        inner = find_secrets(orjson.loads(text))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return
    if inner.paths:
        found.paths.add(path)
        found.values |= inner.values
