"""Find the secrets of a whole object or input, in its fields and inside its strings."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

import orjson

from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path, leaves
from diffs.model.regexp import word_finder
from diffs.model.values import Json, Object, dig
from diffs.secrets.find_in_fields import Field, find_in_fields
from diffs.secrets.find_in_text import find_in_text
from diffs.secrets.names import TELLTALES, Hint, hint_of, mentions_secret
from diffs.secrets.secret_objects import COPY_ANNOTATIONS
from diffs.secrets.values import is_harmless, is_name

_TELLTALES: Final = frozenset({*TELLTALES, "stringdata", "secure", "sensitive"})
_clues_in: Final = word_finder([*_TELLTALES, "@", "://", "proxy", '"-'])
# Most uses of these words in Kubernetes objects only point to something.
_POINTERS: Final = {
    "key": lazy(r'key(?:ref"|(?<="key)":"[a-z]{1,12}(?:[_./-][a-z]{1,12})*+")'),
    "secret": lazy(r'secret(?:keyref|ref|name)"'),
    "auth": lazy(r"authorization\.k8s"),
    "_pat": lazy(r"_pat[a-z]"),
}
# An argument such as `-p` may take a password, depending on the program.
_SHORT_FLAG = lazy(r'"-(?:[apwu]|-(?:proxy-)?user["=])')
# Turns every letter and digit into `a`, so that a long run of them can be searched for as text.
_AS_RUNS: Final = bytes(97 if chr(byte).isalnum() and byte < 128 else 32 for byte in range(256))
_VALID_KEY = lazy(r"[\w.-]+", re.ASCII)
_NO_VALUE: Final = (None, "", "PQ==")


@dataclass
class Secrets:
    """What one object holds."""

    # The fields to hide whole.
    paths: set[Path] = field(default_factory=set)
    # The values whose copies must be hidden too, in clear.
    values: set[str] = field(default_factory=set)
    # Whether some other string has a secret inside. The scrubber takes that out.
    is_in_text: bool = False


def find_secrets(body: Object | None) -> Secrets:
    """Search a Kubernetes object, or the attributes of a Terraform resource."""
    found = Secrets()
    if body is None or not may_hold_secrets(body):
        return found
    fields = find_in_fields(body)
    for secret in fields.secrets:
        if secret.value is not None:
            found.paths.add(secret.path)
        found.values.update(_values_to_follow(secret))
    for parent, key, text in fields.texts:
        if spans := find_in_text(text):
            found.is_in_text = True
            inside = (text[start:end] for start, end in spans)
            found.values.update(part for part in inside if not is_name(part))
            if key in COPY_ANNOTATIONS:
                found.paths.add((*parent, key))
    return found


def secrets_in(bodies: Iterable[Object]) -> set[str]:
    distinct = {id(body): body for body in bodies}
    return {value for body in distinct.values() for value in find_secrets(body).values}


def named_secrets(
    value: Json, path: Path = (), *, name: str = "", hide_below: bool = False
) -> Iterator[tuple[Path, Json]]:
    """Yield each text or number of an input that must stay hidden in all that is made from it.

    That is whatever `find_secrets` hides, a text with a secret inside, and a doubtful value under
    a name such as `dbSecret`. `value` lies at `path`, under `name`. With `hide_below`, everything
    in a map such as `credentials` counts.
    """
    fields = find_in_fields(value, name, cautious=True, hide_below=hide_below)
    for secret in fields.secrets:
        for at, leaf in leaves(secret.value, (*path, *secret.path)):
            if type(leaf) in (str, int, float) and leaf != "":
                yield at, leaf
    for parent, key, text in fields.texts:
        if find_in_text(text):
            yield (path if text is value else (*path, *parent, key)), text


def may_hold_secrets(body: Object) -> bool:
    """Rule out most objects, far faster than a walk would."""
    kind = body.get("kind")
    if kind == "CustomResourceDefinition":
        return False
    has_odd_data = "data" in body and (kind != "ConfigMap" or "type" in body)
    if kind == "Secret" or "sops" in body or has_odd_data:
        return True
    if isinstance(dig(body, "metadata", "managedFields"), list):  # Half the text, and not searched.
        body = body | {"metadata": body["metadata"] | {"managedFields": None}}
    dumped = orjson.dumps(body)
    text = dumped.decode().lower()
    clues = _clues_in(text)
    for word in clues & _TELLTALES:
        if word not in _POINTERS or text.count(word) > len(_POINTERS[word].findall(text)):
            return True
    has_login = "@" in clues and ("://" in clues or "proxy" in clues)
    if has_login or ('"-' in clues and _SHORT_FLAG.search(text)):
        return True
    return _has_generated_run(dumped)


def _has_generated_run(dumped: bytes) -> bool:
    """Look for a long run with digits and both cases, which `is_generated` asks for."""
    runs, end = dumped.translate(_AS_RUNS) + b" ", 0
    while (start := runs.find(b"a" * 16, end)) >= 0:
        run = dumped[start : (end := runs.index(b" ", start))]
        if not (run.isalpha() or run.islower() or run.isupper() or run.isdigit()):
            return True
    return False


def _values_to_follow(secret: Field) -> Iterator[str]:
    path, value, hint = secret
    if hint is not None:
        # A word that may be the name of a Secret would be blanked all over the plan.
        if hint > Hint.UNLESS_NAME or not is_name(str(value)):
            yield str(value)
    elif "sops" not in path[-2:-1]:
        yield from _in_secret_object(path, value)


def _in_secret_object(path: Path, value: Json) -> Iterator[str]:
    for at, leaf in leaves(value, path):
        key = str(at[-1])
        # A slip in braces makes a key of a value: `{password:abc}`, `password: {abc}`.
        # So does each further line of a value in an env file, where base64 may leave a `=`.
        if not _VALID_KEY.fullmatch(key) or (leaf in _NO_VALUE and not is_name(key)):
            yield from () if key in COPY_ANNOTATIONS else (key,)
        if type(leaf) not in (str, int, float):
            continue
        text = str(leaf)
        if key in COPY_ANNOTATIONS:
            inside = find_in_text(text) if mentions_secret(text) else ()
            yield from (text[start:end] for start, end in inside if not is_name(text[start:end]))
            continue
        clear = _decoded(text) if "data" in at[-2:-1] else text
        # Secrets also hold settings, which turn up elsewhere without being copies.
        is_setting = hint_of(key) == Hint.SETTING and is_name(clear)
        if not (is_setting or is_harmless(clear.strip())):
            yield from (text, clear)


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode()
    except ValueError:
        return text  # Binary, or not base64 at all.
