"""Mark as "(known after apply)" whatever differs between the outputs of two draws."""

import base64
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from diffs.helm.lookups import encoded, stored_data
from diffs.helm.output import Rendered, differences, text_differences
from diffs.helm.stand_ins import FIRST, SECOND, UNKNOWN_INPUT
from diffs.helm.values import map_texts
from diffs.load.helm.values import with_value
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import (
    ABSENT,
    STAYS_IF_STORED,
    UNKNOWN,
    UNKNOWN_PATTERN,
    Json,
    Object,
    canonical,
    or_null,
)
from diffs.secrets.find_in_objects import find_secrets

_NAME: Final = ("metadata", "name")
_STAND_IN: Final = re.compile(r"[12]\d{7}")


@dataclass
class Marked:
    body: Object
    # The unknown fields that get a new value on every upgrade.
    redrawn: list[Path] = field(default_factory=list)
    has_drawn_name: bool = False


def marker(*inputs: Json, prefix: str = "") -> str:
    """Tag the marker by what the value is made from, so that an edit to that is still a change."""
    digest = hashlib.blake2b(canonical(list(map(or_null, inputs))), digest_size=8).hexdigest()
    return f"{UNKNOWN[:-1]} {prefix}{digest[len(prefix) :]})"


class Marker:
    """`values` may hold markers. With `looks_up`, a difference need not come from chance."""

    def __init__(self, values: Object, looks_up: bool) -> None:
        texts = (value for _, value in leaves(values) if isinstance(value, str))
        found = {unknown for text in texts for unknown in UNKNOWN_INPUT.findall(text)}
        self.inputs = {
            draw.number(text): text if UNKNOWN_PATTERN.match(text) else marker(text)
            for text in found
            for draw in (FIRST, SECOND)
        }
        self._is_all_chance = not (looks_up or found)

    def mark(self, one: Rendered, other: Rendered) -> Marked:
        marked = Marked(one.body)
        for path, first, second in differences(one.body, other.body):
            first, second = self._with_inputs(first), self._with_inputs(second)
            if path[0] in ("apiVersion", "kind") or (path == ("metadata",)):
                continue
            if _is_stored_value(one, path, second):
                value = marker(first, prefix=STAYS_IF_STORED)
            else:
                value = first if first == second else _merged(first, second)
                marked.has_drawn_name |= path == _NAME and first != second
                if first != second and (self._is_all_chance or _is_random(str(second))):
                    marked.redrawn.append(path)
            marked.body = with_value(marked.body, path, value)
        return marked

    def _with_inputs(self, value: Json) -> Json:
        """Put back the markers that were among the values."""
        if type(value) is int:
            return self.inputs.get(str(value), value)
        return map_texts(value, lambda t: _STAND_IN.sub(lambda m: self.inputs.get(m[0], m[0]), t))


def with_own_name(marked: Marked, secret_fields: Iterable[Path]) -> Object:
    """Tag an unknown name by the object's content, as an edited object then gets another name.

    The tag shows in the object's address, so no secret goes into it.
    """
    body, name = marked.body, str(get_at(marked.body, _NAME))
    if not marked.has_drawn_name:
        return body
    content = map_texts(body, lambda text: UNKNOWN_PATTERN.sub("", text))
    for path in (*secret_fields, *find_secrets(body).paths):
        content = with_value(content, path, None)
    renamed: Object = with_value(body, _NAME, UNKNOWN_PATTERN.sub(marker(content), name))
    return renamed


def _merged(first: Json, second: Json) -> Json:
    """Keep what two texts have in common, such as the other lines of a configuration file."""
    if all(isinstance(text, str) and not UNKNOWN_PATTERN.search(text) for text in (first, second)):
        return "".join(a if a == b else marker(a, b) for a, b in text_differences(first, second))
    present = second if first is ABSENT else first
    if ABSENT in (first, second) and isinstance(present, dict) and present:
        return {key: _merged(value, ABSENT) for key, value in present.items()}
    return marker(first, second)


def _is_stored_value(one: Rendered, path: Path, value: Json) -> bool:
    """Say whether the chart wrote back what `lookup` found in the same field."""
    if len(path) != 2 or path[0] not in ("data", "stringData") or value is ABSENT:
        return False
    return stored_data(SECOND, one, str(path[1])) in (value, encoded(str(value)))


def _is_random(text: str) -> bool:
    with suppress(ValueError):
        text += base64.b64decode(text, validate=True).decode()
    return SECOND.is_seen_in(text)
