"""Where a Kubernetes object holds secrets."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

import orjson

from diffs.assess.redaction.embedded import embedded_documents
from diffs.model.paths import Path, Step, leaves
from diffs.model.resource import LAST_APPLIED
from diffs.model.secrets import is_credential_field, names_a_secret
from diffs.model.values import Json, Object, as_map, dig

_HINTS: Final = (b"pass", b"token", b"secret", b"cred", b"pw", b"dsn", b"auth")
_KEY_HINT = re.compile(rb'key(?<!"key)s?["_.:\\-]')
_BOUND = re.compile(r"\d{1,7}\Z")
_FLAG = re.compile(r"--?[\w.-]+\Z")
_HOLDS_OBJECTS = re.compile(
    r"""kind["']?: *["']?Secret\b"""
    r"""|(?i:pass|token|secret|key)\w{0,40}["']?,?\s{1,200}"?value"?:"""
)
# Secrets also hold settings. A short, plain one turns up elsewhere without being a copy.
_SETTING = re.compile(
    r"(?:.*[_.-])?(user|username|host|hostname|port|region|env|environment|db|database|dbname"
    r"|namespace|version|tag|type|mode|driver|scheme)\Z",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"[a-z0-9._-]{1,11}\Z")
_FILE_PATH = re.compile(r"(/[a-z0-9._-]+){2,}\Z")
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
    # Set while searching a file held in a string. Files within that one are not opened.
    is_embedded: bool = False

    def hide(self, path: Path, value: Json) -> None:
        for below, leaf in leaves(value, path):
            if leaf is not None and not isinstance(leaf, dict | list):
                self.paths.add(below)
                self.remember(below[-1], leaf)

    def remember(self, key: Step, value: Json) -> None:
        """Have copies of the value hidden too, unless it is an everyday setting or a path."""
        is_everyday = isinstance(value, str) and (
            _FILE_PATH.match(value) or (_PLAIN_WORD.match(value) and _SETTING.match(str(key)))
        )
        if not is_everyday:
            self.values.add(str(value))


def find_secrets(body: Object | None) -> Secrets:
    found = Secrets()
    if body is None or body.get("kind") == "CustomResourceDefinition":
        return found
    # Most objects hold none, and this rules them out far faster than a walk.
    text = orjson.dumps(body).lower()
    if any(map(text.__contains__, _HINTS)) or _KEY_HINT.search(text):
        _search(body, (), found)
    return found


def secrets_in(bodies: Iterable[Object]) -> set[str]:
    distinct = {id(body): body for body in bodies}
    return {value for body in distinct.values() for value in find_secrets(body).values}


def _search(value: Json, path: Path, found: Secrets) -> None:
    if isinstance(value, list):
        _search_list(value, path, found)
    elif isinstance(value, dict):
        _search_map(value, path, found)
    elif isinstance(value, str):
        if value.startswith("{") and path[-2:-1] == ("annotations",):
            _search_copy(value, path, found)
        elif not found.is_embedded and _HOLDS_OBJECTS.search(value):
            _search_file(value, found)


def _search_list(items: list[Json], path: Path, found: Secrets) -> None:
    for index, item in enumerate(items):
        if index and _is_credential_argument(items[index - 1], item):
            found.hide((*path, index), item)
        else:
            _search(item, (*path, index), found)


def _is_credential_argument(flag: Json, argument: Json) -> bool:
    """As in `["--password", "..."]`."""
    return (
        isinstance(flag, str)
        and isinstance(argument, str)
        and _FLAG.match(flag) is not None
        and is_credential_field(flag)
        and not argument.startswith(("--", "$"))
    )


def _search_map(value: Object, path: Path, found: Secrets) -> None:
    if value.get("kind") in ("Secret", "secret", "Secrets", "secrets"):
        _hide_secret_object(value, path, found)
    name = value.get("name")
    if "value" in value and isinstance(name, str) and _is_secret_entry(name, value["value"]):
        found.hide((*path, "value"), value["value"])
    for key, child in value.items():
        is_scalar = not isinstance(child, dict | list | bool)
        if is_scalar and is_credential_field(key) and not _is_in_reference(path):
            found.hide((*path, key), child)
        else:
            _search(child, (*path, key), found)


def _is_in_reference(path: Path) -> bool:
    """In `secretRef: {key: {token: hcloud}}`, the value names a key of the Secret."""
    return any(str(step).endswith(("secretRef", "SecretRef")) for step in path[-2:])


def _is_secret_entry(name: str, value: Json) -> bool:
    """DISABLE_TOKEN=true is a switch, and MAX_TOKENS=100 a bound."""
    if not names_a_secret(name) or str(value).lower() in ("true", "false"):
        return False
    return not (name.upper().startswith(("MAX_", "MIN_")) and _BOUND.match(str(value)))


def _hide_secret_object(secret: Object, path: Path, found: Secrets) -> None:
    # A misspelt `stringdata` is refused by the server, but its values are still secret.
    for key in secret.keys() - {"apiVersion", "kind", "metadata", "type", "immutable"}:
        if key in _SECRET_BODIES or not path or "data" in key.lower():
            found.hide((*path, key), secret[key])
    for key, text in _decoded(as_map(secret.get("data"))):
        found.remember(key, text)
    for key in _COPY_ANNOTATIONS & as_map(as_map(secret.get("metadata")).get("annotations")).keys():
        found.paths.add((*path, "metadata", "annotations", key))


def _decoded(data: Object) -> Iterator[tuple[str, str]]:
    for key, encoded in data.items():
        try:
            yield key, base64.b64decode(str(encoded)).decode()
        except ValueError:
            continue  # Binary, or not base64 at all: its text is hidden as it stands.


def _search_copy(text: str, path: Path, found: Secrets) -> None:
    """A manifest kept as JSON in an annotation is hidden whole if it holds any secret."""
    try:
        inner = find_secrets(orjson.loads(text))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return
    if inner.paths:
        found.paths.add(path)
        found.values |= inner.values


def _search_file(text: str, found: Secrets) -> None:
    """Manifests or chart values in a string, as add-ons are shipped. The rest stays readable."""
    inner = Secrets(is_embedded=True)
    for value in embedded_documents(text):
        if dig(value, "kind") != "CustomResourceDefinition":
            _search(value, (), inner)
    # A value of several lines is indented in the file, so it is found line by line.
    lines = (line.strip() for value in inner.values for line in value.splitlines())
    found.values.update(line for line in lines if not line.startswith(("$", "{{")))
