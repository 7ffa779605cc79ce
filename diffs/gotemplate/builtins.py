"""The functions that text/template itself defines, but for `and` and `or`."""

from typing import Final
from urllib.parse import quote_plus

from diffs.gotemplate.dialect import Function
from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.fmt import sprint, sprintf, to_text
from diffs.gotemplate.values import NilList, NilMap, type_name
from diffs.model.values import Json

_HTML: Final = str.maketrans(
    {"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


def _kind(value: Json) -> str:
    return type_name(value).replace("int64", "int")


def _equal(first: Json, second: Json, *others: Json) -> bool:
    return any(_same(first, other) for other in (second, *others))


def _same(left: Json, right: Json) -> bool:
    nils = [value is None or isinstance(value, NilMap | NilList) for value in (left, right)]
    if any(nils):
        return all(nils)
    _require_same_kind(left, right)
    if isinstance(left, list | dict):
        raise TemplateError(f"non-comparable type {type_name(left)}")
    return bool(left == right) if isinstance(left, str | int | float) else left is right


def _less(left: Json, right: Json) -> bool:
    if not {_kind(left), _kind(right)} <= {"int", "float64", "string"}:
        raise TemplateError(f"invalid type for comparison: {_kind(left)} and {_kind(right)}")
    _require_same_kind(left, right)
    return bool(left < right)


def _require_same_kind(left: Json, right: Json) -> None:
    if _kind(left) != _kind(right):
        names = f"{type_name(left)} and {type_name(right)}"
        raise TemplateError(f"incompatible types for comparison: {names}")


def _length(value: Json) -> int:
    if not isinstance(value, str | list | dict):
        raise TemplateError(f"len of type {type_name(value)}")
    return len(value.encode() if isinstance(value, str) else value)


def _index(value: Json, *keys: Json) -> Json:
    if value is None:
        raise TemplateError("index of untyped nil")
    for key in keys:
        if isinstance(value, dict):
            if not isinstance(key, str):
                raise TemplateError(f"value has type {type_name(key)}; should be string")
            value = value.get(key)
        else:
            items = _sequence(value)
            value = items[_position(key, len(items) - 1)]
    return value


def _slice(value: Json, *bounds: Json) -> Json:
    items = _sequence(value)
    positions = [_position(bound, len(items)) for bound in bounds]
    if len(bounds) > (2 if isinstance(value, str) else 3) or positions != sorted(positions):
        raise TemplateError("invalid slice indexes")
    part = items[slice(*[*positions, None, None][:2])]
    return part.decode(errors="replace") if isinstance(part, bytes) else part


def _sequence(value: Json) -> bytes | list[Json]:
    if not isinstance(value, str | list):
        raise TemplateError(f"can't index item of type {type_name(value)}")
    return value.encode() if isinstance(value, str) else value


def _position(index: Json, last: int) -> int:
    if _kind(index) != "int":
        raise TemplateError(f"cannot index slice/array with type {type_name(index)}")
    if not 0 <= index <= last:
        raise TemplateError("index out of range")
    return int(index)


def _call(function: Json, *arguments: Json) -> Json:
    raise TemplateError(f"non-function of type {type_name(function)}")


def _printable(values: tuple[Json, ...]) -> str:
    return sprint(*("<no value>" if value is None else value for value in values))


def _javascript(character: str) -> str:
    if character in "\\'\"":
        return "\\" + character
    plain = character not in "<>&=" and (character.isprintable() or character == "\x7f")
    return character if plain else f"\\u{ord(character):04X}"


BUILTINS: Final = (
    Function("call", _call),
    Function("eq", _equal),
    Function("ne", lambda left, right: not _same(left, right)),
    Function("lt", _less),
    Function("le", lambda left, right: _less(left, right) or _same(left, right)),
    Function("gt", lambda left, right: not (_less(left, right) or _same(left, right))),
    Function("ge", lambda left, right: not _less(left, right)),
    Function("not", lambda value: not value, shallow=True),
    Function("len", _length, shallow=True),
    Function("index", _index, shallow=True),
    Function("slice", _slice),
    Function("print", sprint),
    Function("printf", sprintf),
    Function("println", lambda *values: " ".join(map(to_text, values)) + "\n"),
    Function("html", lambda *values: _printable(values).translate(_HTML)),
    Function("js", lambda *values: "".join(map(_javascript, _printable(values)))),
    Function("urlquery", lambda *values: quote_plus(_printable(values), safe="")),
)
