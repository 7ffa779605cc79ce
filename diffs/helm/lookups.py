"""Make up the objects that `lookup` may find. No cluster is asked.

A chart could print whatever it is told, so real objects would be a way to read any Secret. The
made-up objects only show which fields of the output depend on an answer.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final

from diffs.helm.output import Rendered
from diffs.helm.stand_ins import Answers, Draw
from diffs.load.helm.values import merge_values, with_value
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import Json, Object, as_map

_SECTION = "(?:metadata|spec|status)"
_CHAIN = re.compile(rf"(?:\$\w*|\)|\s)\.({_SECTION}(?:\.\w+)+)")
_QUOTED_CHAIN = re.compile(rf'"{_SECTION}"(?:\s+"[^"\s]+")+')
_KEY = re.compile(r'"([\w./-]{1,80})"|\.(?:data|labels|annotations)\)?\.(\w+)')
_MAPS: Final = ("labels", "annotations")


class Lookups:
    """`templates` are those that call `lookup`. They show which fields are read."""

    def __init__(self, templates: Sequence[str], values: Object) -> None:
        self._text = "\n".join(templates)
        self._values = values

    def answers(self, draw: Draw, own: Iterable[Rendered], exist: bool, others: bool) -> Answers:
        """Say whether the release's own objects `exist`, and whether all `others` do."""
        objects = {
            f"{one.kind}/{one.name}": self._stored(draw, one) if exist else {}
            for one in own
            if one.kind != "CustomResourceDefinition"
        }
        data = {key: encoded(draw.number(key)) for key in self._keys}
        return Answers(objects, self._fields(draw) | {"data": data} if others else {})

    def _stored(self, draw: Draw, one: Rendered) -> Object:
        keys = [*as_map(one.body.get("data")), *as_map(one.body.get("stringData"))]
        data = {key: stored_data(draw, one, key) for key in keys}
        kept = {
            key: value for key, value in one.body.items() if key in ("metadata", "spec", "type")
        }
        fields = merge_values(merge_values(self._fields(draw), kept), self._scalars(draw))
        return merge_values(fields, {"data": data, "metadata": {"name": one.name}})

    def _fields(self, draw: Draw) -> Object:
        entries = {key: draw.number(key) for key in self._keys}
        metadata = dict.fromkeys(_MAPS, entries) | {"name": draw.number("name")}
        return merge_values({"metadata": metadata, "spec": {}, "status": {}}, self._scalars(draw))

    def _scalars(self, draw: Draw) -> Object:
        fields: Object = {}
        for path in self._chains:
            if not isinstance(get_at(fields, path), dict):
                is_time = str(path[-1]).endswith("Timestamp")
                fields = with_value(fields, path, draw.time if is_time else draw.number(path))
        return fields

    @cached_property
    def _chains(self) -> list[Path]:
        """List paths such as `spec.clusterIP`. A plural is a list or map, and is left empty."""
        chains = {tuple(chain.split(".")) for chain in _CHAIN.findall(self._text)}
        chains |= {tuple(c.replace('"', "").split()) for c in _QUOTED_CHAIN.findall(self._text)}
        return sorted(
            chain
            for chain in chains
            if chain[-1] == "replicas" or not chain[-1].endswith(("s", "loadBalancer"))
        )

    @cached_property
    def _keys(self) -> list[str]:
        named = (quoted or field for quoted, field in _KEY.findall(self._text))
        return sorted({*named, *_key_names(self._values)})


def stored_data(draw: Draw, one: Rendered, key: str) -> str:
    """Make up what the stored copy of a Secret or ConfigMap holds under a key."""
    text = draw.number(one.kind, one.name, key)
    return encoded(text) if one.kind == "Secret" else text


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _key_names(values: Json) -> Iterator[str]:
    """Yield values such as `existingSecretKey: password`, which name a key of a Secret."""
    for path, value in leaves(values):
        is_name = path and str(path[-1]).lower().endswith("key") and isinstance(value, str)
        if is_name and re.fullmatch(r"[A-Za-z._-]{1,40}", value):
            yield value
