"""Make a values schema safe for helm, which would read any file or URL that a `$ref` names."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Final
from urllib.parse import quote, urldefrag, urljoin

from diffs.load.text import decode
from diffs.model.errors import InputError
from diffs.model.paths import Path, pointer
from diffs.model.values import Json, Object

SCHEMA_FILE: Final = "values.schema.json"
_OWN_URL: Final = f"file:///{SCHEMA_FILE}"
_REFERENCES: Final = ("$ref", "$dynamicRef", "$recursiveRef")
# Helm has these built in, and would download any other.
_DRAFT = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?", re.ASCII
)


def self_contained(data: bytes, file: str) -> tuple[bytes, int]:
    """Rewrite a schema so that it refers only to itself. Also count the dropped references."""
    try:
        schema = json.loads(decode(data, file))
        maps = list(_maps(schema, (), _OWN_URL))
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg.lower()}", file, error.lineno) from None
    except (ValueError, RecursionError):
        raise InputError("the schema is nested too deeply, or has an invalid $id", file) from None
    places = {url: path for _, path, url in reversed(maps)}
    dropped = 0
    for node, _, url in maps:
        if isinstance(node.get("$schema"), str) and not _DRAFT.fullmatch(node["$schema"]):
            del node["$schema"]
        if isinstance(node.get("$id"), str) and not node["$id"].startswith("#"):
            del node["$id"]
        for key in _REFERENCES:
            if isinstance(node.get(key), str):
                if local := _local(node.pop(key), url, places):
                    node[key] = local
                else:
                    dropped += 1
    return json.dumps(schema).encode(), dropped


def _maps(value: Json, path: Path, url: str) -> Iterator[tuple[Object, Path, str]]:
    """Yield every map, since a pointer can make a schema of any, with the URL that it lies in."""
    if isinstance(value, dict):
        if isinstance(value.get("$id"), str):
            url = _resolved(url, value["$id"])[0]
        yield value, path, url
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _maps(child, (*path, step), url)


def _resolved(url: str, reference: str) -> tuple[str, str]:
    target, fragment = urldefrag(reference)
    return urljoin(url, target) if target else url, fragment


def _local(reference: str, url: str, places: dict[str, Path]) -> str | None:
    with suppress(ValueError, KeyError):
        target, fragment = _resolved(url, reference)
        inside = quote(pointer(places[target]))
        is_anchor = fragment and not fragment.startswith("/")
        return f"#{fragment}" if is_anchor else f"#{inside}{fragment}"
    return None
