"""Computes the content hash in the name of a generated ConfigMap or Secret."""

import hashlib
import json
from typing import Final, Protocol

from diffs.kustomize.resources.nodes import Map, Scalar, to_json
from diffs.kustomize.resources.places import StepError
from diffs.model.values import GO_JSON_ESCAPES, Json

# Vowels and look-alike digits are swapped out, so that no suffix spells a word.
_LETTERS: Final = str.maketrans("013ae", "ghkmt")


class Hasher(Protocol):
    def __call__(self, body: Map) -> str: ...


def go_json(value: Json, indent: int | None = None) -> str:
    separators = (",", ": " if indent else ":")
    text = json.dumps(
        value, sort_keys=True, indent=indent, separators=separators, ensure_ascii=False
    )
    return text.translate(GO_JSON_ESCAPES)


def content_hash(body: Map) -> str:
    kind = body.get("kind")
    if kind not in ("ConfigMap", "Secret"):
        raise StepError("only a ConfigMap or a Secret can have a hash in its name")

    def field(name: str) -> Json:
        node = body.get(name, "")
        if isinstance(node, Map):
            return {str(key): to_json(value) for key, value in node.items()}
        return str(node) if isinstance(node, Scalar | str) else None

    content = {"kind": str(kind), "name": "", "data": field("data")}
    optional = "binaryData" if kind == "ConfigMap" else "stringData"
    if isinstance(body.get(optional), Map):
        content[optional] = field(optional)
    if kind == "Secret":
        content["type"] = field("type")
    return hashlib.sha256(go_json(content).encode()).hexdigest()[:10].translate(_LETTERS)
