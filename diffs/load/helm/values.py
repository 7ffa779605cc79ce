"""Merge values and parse `--set` as helm does."""

import re
from collections.abc import Callable, Iterator
from typing import Final

from diffs.model.errors import InputError
from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path, Step, get_at, leaves
from diffs.model.values import Json, Object

_LARGEST_INDEX: Final = 65536
_DEEPEST: Final = 31
_NAME = r"(?:\\.|[^=\[,.\\])++"
_KEY = lazy(rf"{_NAME}(?:\.{_NAME}|\[\d{{1,5}}\])*+=", re.DOTALL)
_STEP = lazy(rf"\[(\d+)\]|({_NAME})", re.DOTALL)
_LIST = lazy(r"\{((?:\\.|[^}\\])*+)\},?", re.DOTALL)
_ITEM = lazy(r"((?:\\.|[^,\\])*+)(?:,|\\?\Z)", re.DOTALL)
_ESCAPE = lazy(r"\\(.)", re.DOTALL)
_INTEGER = lazy(r"0|[-+]\d{1,19}|[1-9]\d{0,18}", re.ASCII)
_WORDS: Final = {"true": True, "false": False, "null": None}


class SetInteger(int):
    """A number from `--set`. Templates get it as an int64, but a number from a file as a float."""


def merge_values(weaker: Object, stronger: Object) -> Object:
    """Maps merge, and all else is replaced. A null stays, since it later removes a default."""
    merged = dict(weaker)
    for key, value in stronger.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_values(merged[key], value) if both_maps else value
    return merged


def parse_set(text: str, as_text: bool = False) -> Iterator[tuple[Path, Json]]:
    """Yield each path and value of a `--set` item. An error never quotes the item."""
    position = 0
    while position < len(text):
        if not (key := _KEY.match(text, position)):
            raise InputError(r"a --set item must be KEY=VALUE; write a comma in a value as \,")
        steps = _STEP.findall(key[0])
        path = tuple(_unescaped(name) if name else int(index) for index, name in steps)
        if len(path) > _DEEPEST or any(type(s) is int and s > _LARGEST_INDEX for s in path):
            raise InputError("a --set item is nested too deeply, or has too large an index")
        is_list = text.startswith("{", key.end())
        if not (value := (_LIST if is_list else _ITEM).match(text, key.end())):
            raise InputError("a list in a --set item must end with }")
        items = [_typed(item, as_text) for item in _ITEM.findall(f"{value[1]},")[:-1]]
        yield path, items if is_list else items[0]
        position = value.end()


def with_value(values: Json, path: Path, value: Json) -> Json:
    """Copy `values` with one value set. Maps and lists on the way are made or extended."""
    if not path:
        return value
    step: Step = path[0]
    if isinstance(step, int):
        items = list(values) if isinstance(values, list) else []
        items += [None] * (step + 1 - len(items))
        items[step] = with_value(items[step], path[1:], value)
        return items
    fields = values if isinstance(values, dict) else {}
    return fields | {step: with_value(fields.get(step), path[1:], value)}


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def _typed(written: str, as_text: bool) -> Json:
    text = _unescaped(written)
    if as_text:
        return text
    if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63:
        return SetInteger(text)
    return _WORDS.get(text.lower(), text)


def secret_values(values: Object, is_secret: Callable[[Json], bool]) -> Object:
    """Pick the values for a secret layer, which changes nothing when it is laid over `values`."""
    secret: Object = {}
    for path, value in leaves(values):
        if path and is_secret(value):
            # A list replaces the one before it, so it is given whole.
            end = next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))
            secret = with_value(secret, path[:end], get_at(values, path[:end]))
    return secret
