"""Find the fields that hold a secret, going by their names and by the objects around them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final, NamedTuple

from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path, Step
from diffs.model.values import Json, Object, dig
from diffs.secrets.names import Hint, hint_of, mentions_secret, names_identifier
from diffs.secrets.secret_objects import PART_KEYS, secret_parts
from diffs.secrets.syntax.commands import secret_arguments
from diffs.secrets.values import is_generated, is_name, is_secret

# These fields are named by a sibling, as in an env entry or a JSON patch, or else by their parent.
_VALUE_FIELDS: Final = frozenset(
    {"value", "Value", "ParameterValue", "default", "content", "contents", "data", "inline"}
    | {"plain", "plaintext", "text", "literal", "raw", "list", "string"}
)
_LABEL_FIELDS: Final = ("name", "key", "path", "Name", "Key", "ParameterKey", "parameter")
# Beside one of these, `secretKey` names a key of a Secret. Elsewhere it is half of an S3 login.
_BESIDE_KEY_NAME: Final = frozenset({"remoteRef", "secretName", "name", "secret", "namespace"})
_SECRET_NAMES: Final = ("existingSecret", "existingSecretName", "secretName")
_REFERENCE = lazy(r"(Refs?|From|[sS]ecretKeys|^match)\Z|existing")
_POSITION = lazy(r"(/(\d+|-|value))+\Z")
# Charts make a Secret of a map or list with such a name: `secretEnv`, `envSecret`, `secretFiles`.
_SECRET_ENTRIES = lazy(
    r"(?i:(?:extra_?)?(?:(?:secrets?|secure|sensitive)_?"
    r"(?:env(?:ironment)?s?_?(?:var(?:iable)?s)?|var(?:iable)?s|values|files|config)|env_?secret))"
)
# Reading a member of an enum is slow, and the walk does it for every key.
_NONE: Final = Hint.NONE
_UNLESS_NAME: Final = Hint.UNLESS_NAME


class Field(NamedTuple):
    """A secret. `hint` is None for a part of a Secret object, which may also be a map or list."""

    path: Path
    value: Json
    hint: Hint | None


@dataclass
class Fields:
    secrets: list[Field] = field(default_factory=list)
    # All other strings, each as the path of its parent, its key or index, and its text.
    texts: list[tuple[Path, Step, str]] = field(default_factory=list)


def find_in_fields(
    value: Json, name: str = "", *, cautious: bool = False, hide_below: bool = False
) -> Fields:
    """Walk `value`, which is stored under `name`.

    With `cautious`, a value under a name such as `dbSecret` counts even if it reads like the name
    of a Secret. With `hide_below`, so does a user name in a map such as `credentials`.
    """
    walk = _Walk(cautious, hide_below)
    if isinstance(value, dict | list):
        walk.container(value, (), hint_of(name), Hint.NONE)
    else:
        walk.scalar(value, (), hint_of(name))
    return walk.found


class _Walk:
    def __init__(self, cautious: bool, hide_below: bool) -> None:
        self.found = Fields()
        self._cautious = cautious
        self._hide_below = hide_below

    def container(self, value: Object | list[Json], path: Path, hint: Hint, floor: Hint) -> None:
        """`hint` comes from the container's own name, and `floor` from the names above it."""
        if isinstance(value, dict):
            self._map(value, path, hint, floor)
            return
        arguments = _secret_arguments(value)
        named = _named_by_other_parameters(value) if path[-1:] == ("parameters",) else {}
        for index, item in enumerate(value):
            if index in arguments:
                self.found.secrets.append(Field((*path, index), item, Hint.CREDENTIAL))
            elif index in named:
                self.container(item, (*path, index), max(hint, named[index]), floor)
            elif type(item) in (dict, list):
                self.container(item, (*path, index), hint, floor)
            elif hint == _NONE and _is_unmarked(item, value[index - 1 : index], path):
                self.scalar(item, (*path, index), Hint.IF_RANDOM)
            else:
                self.scalar(item, (*path, index), hint)

    def scalar(self, value: Json, path: Path, hint: Hint) -> None:
        if self._cautious and hint == _UNLESS_NAME:
            hint = Hint.UNLESS_NUMBER
        if hint > _NONE and is_secret(value, hint):
            self.found.secrets.append(Field(path, value, hint))
        elif isinstance(value, str):
            self.found.texts.append((path[:-1], path[-1] if path else "", value))

    def _map(self, mapping: Object, path: Path, hint: Hint, floor: Hint) -> None:
        if not PART_KEYS.isdisjoint(mapping):
            mapping = self._take_parts(mapping, path)
        unnamed = floor
        if hint >= _UNLESS_NAME:
            floor = Hint.CREDENTIAL if self._hide_below else Hint.IF_RANDOM
            # The keys of `secrets: {stripe: ...}` are the names of secrets.
            name = str(path[-1]) if path else ""
            are_secrets = name.endswith("s") or _names_secret_entries(name)
            unnamed = max(hint, floor) if are_secrets else floor
        if "args" in mapping and "command" in mapping:
            self._continued_command(mapping["command"], mapping["args"], (*path, "args"))
        for key, child in mapping.items():
            own = _hint_of_value(mapping, hint) if key in _VALUE_FIELDS else hint_of(key)
            kind = type(child)
            own = _UNLESS_NAME if kind in (dict, list) and _holds_secrets(key, child) else own
            if own > _NONE:
                own = _in_context(own, key, mapping, path)
            elif floor > _NONE and (own == _NONE or (self._hide_below and key[:4] != "name")):
                own = floor if kind in (dict, list) else unnamed
            if kind is dict:
                # A chart makes a Secret of `secrets: {db: {data: ...}}`.
                is_data = key == "data" and floor > _NONE and "secret" in str(path[-2:]).lower()
                inner = (_NONE, Hint.UNLESS_NUMBER) if is_data else (own, floor)
                self._map(child, (*path, key), *inner)
            elif kind is list:
                if key != "managedFields":
                    self.container(child, (*path, key), own, floor)
            elif own > _NONE:
                self.scalar(child, (*path, key), max(own, floor))
            elif isinstance(child, str):
                self._text(child, path, key, mapping)

    def _text(self, text: str, parent: Path, key: str, mapping: Object) -> None:
        if is_generated(text) and not names_identifier(_label_of(key, mapping)):
            self.found.secrets.append(Field((*parent, key), text, Hint.IF_RANDOM))
        else:
            self.found.texts.append((parent, key, text))

    def _continued_command(self, command: Json, args: Json, path: Path) -> None:
        """Find the secrets in `args` whose flag or program is in `command`."""
        if isinstance(command, list) and isinstance(args, list):
            joined = {index - len(command) for index in _secret_arguments(command + args)}
            for index in sorted(joined - _secret_arguments(args)):
                if index >= 0:
                    self.found.secrets.append(Field((*path, index), args[index], Hint.CREDENTIAL))

    def _take_parts(self, mapping: Object, path: Path) -> Object:
        """Report the parts of a Secret object, and return the rest of the map."""
        parts = secret_parts(mapping, path)
        self.found.secrets += (Field((*path, *at), part, None) for at, part in parts)
        return _without(mapping, [at for at, _ in parts]) if parts else mapping


def _without(mapping: Object, paths: list[Path]) -> Object:
    below: dict[Step, list[Path]] = {}
    for path in paths:
        below.setdefault(path[0], []).append(path[1:])
    return {
        key: _without(child, below[key]) if key in below else child
        for key, child in mapping.items()
        if () not in below.get(key, ())
    }


def _hint_of_value(mapping: Object, parent: Hint) -> Hint:
    hint = max(parent, _NONE)
    for key in _LABEL_FIELDS:
        if isinstance(label := mapping.get(key), str):
            hint = max(hint, _hint_of_label(str(label)))
    return hint


def _holds_secrets(key: str, child: Object | list[Json]) -> bool:
    """Beside `key`, the entries only point to a Secret."""
    return _names_secret_entries(key) and "key" not in child


@lru_cache(maxsize=4096)
def _names_secret_entries(name: str) -> bool:
    return bool(_SECRET_ENTRIES.fullmatch(name))


def _named_by_other_parameters(items: list[Json]) -> dict[int, Hint]:
    """Judge the Helm parameter `env[0].value` by the value of `env[0].name`."""
    names = [str(dig(item, "name")) for item in items]
    values = {name: dig(item, "value") for name, item in zip(names, items, strict=True)}
    return {
        index: hint_of(str(label))
        for index, name in enumerate(names)
        if name.endswith(".value") and (label := values.get(name.removesuffix("value") + "name"))
    }


def _is_unmarked(item: Json, previous: list[Json], path: Path) -> bool:
    """Tell whether a list item looks generated, and no list or flag calls it an identifier."""
    if not (isinstance(item, str) and is_generated(item)):
        return False
    flags = (word for word in previous if str(word).startswith("-"))
    return not any(names_identifier(str(name)) for name in (*path[-1:], *flags))


def _label_of(key: str, mapping: Object) -> str:
    labels = (mapping.get(name) for name in _LABEL_FIELDS if key in _VALUE_FIELDS)
    return next((str(label) for label in labels if isinstance(label, str)), key)


@lru_cache(maxsize=4096)
def _hint_of_label(label: str) -> Hint:
    return Hint.CREDENTIAL if label.startswith("/stringData") else hint_of(_POSITION.sub("", label))


def _in_context(hint: Hint, key: str, mapping: Object, path: Path) -> Hint:
    """Lower the hint of a field that names a key of a Secret or of a map."""
    if key in _VALUE_FIELDS:
        return hint
    if any(isinstance(step, str) and _REFERENCE.search(step) for step in path[-3:]):
        return Hint.SETTING if key == "key" else Hint.IF_RANDOM
    if key == "key":
        if not mapping.keys().isdisjoint(("value", "operator", "path", "name")):
            return Hint.SETTING
        return max(hint, hint_of(f"{path[-1]}Key")) if path else hint
    is_key_name = key == "secretKey" and not _BESIDE_KEY_NAME.isdisjoint(mapping)
    if is_key_name and "accessKey" not in mapping:
        return Hint.IF_RANDOM
    if key.endswith("Key") and any(map(mapping.get, _SECRET_NAMES)):
        value = str(mapping[key])
        if is_name(value) and mentions_secret(value):  # `clientSecretKey: client-secret`
            return Hint.IF_RANDOM
    is_oauth_client = key == "secret" and not mapping.keys().isdisjoint(("id", "clientId"))
    return Hint.CREDENTIAL if is_oauth_client else hint


def _secret_arguments(items: list[Json]) -> set[int]:
    """Find `["--password", "..."]`. An argument that holds its own flag is scanned as text."""
    if len(items) < 2 or isinstance(items[0], dict):
        return set()
    words = list(map(str, items))
    has_flags = "\n-" in "\n" + "\n".join(words)
    return {index for index, _ in secret_arguments(words)} if has_flags else set()
