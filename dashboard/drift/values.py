"""Puts a field's value, which is redacted already, on one short line."""

from typing import Final

import orjson

from diffs.model.invisible import spell_out
from diffs.model.values import ABSENT, Json

_LONGEST: Final = 120


def in_short(value: Json) -> str | None:
    if value is ABSENT:
        return None
    text = orjson.dumps(value).decode()
    return spell_out(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…")
