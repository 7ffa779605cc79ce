"""Sprig 3.3: gotpl's functions, less the unsafe ones, corrected where they differ from Go."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, wraps
from typing import Any, Final

from gotpl.funcs.sprig import dates, defaults, hermetic_text_func_map, text_func_map

from diffs.gotemplate.dialect import Function
from diffs.gotemplate.errors import FailCalledError, TemplateError
from diffs.gotemplate.fmt import to_text
from diffs.gotemplate.regexp import compile_regexp
from diffs.gotemplate.semver import parse_version, satisfies
from diffs.gotemplate.values import Int64, MapOrder, deep_equal, type_name
from diffs.gotemplate.verbs import quote
from diffs.model.values import UNKNOWN, Json, Object

_UNPREDICTABLE: Final = frozenset(
    {"ago", "now", "bcrypt", "htpasswd", "encryptAES", "shuffle", "uuidv4", "getHostByName"}
    | {"buildCustomCert"}
)
_UNPREDICTABLE_PREFIXES: Final = ("rand", "gen")
_RETURN_INT64: Final = frozenset(
    {"add", "add1", "sub", "mul", "div", "mod", "max", "min", "biggest", "int64", "toDecimal"}
)
_SHALLOW: Final = frozenset(
    {"default", "coalesce", "ternary", "empty", "all", "any", "kindIs", "kindOf", "typeIs"}
    | {"typeOf", "dict", "list", "tuple", "get", "dig", "hasKey", "set", "unset"}
    | {"append", "mustAppend", "push", "mustPush", "prepend", "mustPrepend"}
)
# An escaped backslash, a surrogate pair, or half of one.
_JSON_ESCAPE: Final = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_KINDS: Final = {"<nil>": "invalid", "[]": "slice", "map": "map", "*": "ptr", "time": "struct"}


def _items(value: Json) -> list[Json]:
    if not isinstance(value, list):
        raise TemplateError(f"expected a list; got {type_name(value)}")
    return value


def _has(needle: Json, haystack: Json) -> bool:
    return haystack is not None and any(deep_equal(needle, item) for item in _items(haystack))


def _unique(items: Json) -> list[Json]:
    kept: list[Json] = []
    for item in _items(items):
        if not _has(item, kept):
            kept.append(item)
    return kept


def _keys(*maps: Object) -> list[str]:
    return MapOrder(key for entries in maps for key in sorted(entries))


def _values(entries: Object) -> list[Json]:
    return MapOrder(entries[key] for key in sorted(entries))


def _dict(*pairs: Json) -> Object:
    values = (*pairs[1::2], "")
    return {to_text(key): values[index] for index, key in enumerate(pairs[::2])}


def _deep_copy(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _deep_copy(child) for key, child in value.items()}
    return [_deep_copy(child) for child in value] if isinstance(value, list) else value


def _kind_of(value: Json) -> str:
    name = type_name(value)
    return next((kind for start, kind in _KINDS.items() if name.startswith(start)), name)


def _fail(message: str) -> str:
    raise FailCalledError(message[:500])


def _reading_json(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Go reads half a surrogate pair as U+FFFD. Python would keep it, and later fail to encode."""

    def read(text: str) -> Any:
        return parse(_JSON_ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text))

    return read


def _matches(pattern: str, text: str) -> bool:
    return compile_regexp(pattern).groups(text) is not None


def _matches_if_valid(pattern: str, text: str) -> bool:
    try:
        compile_regexp(pattern)
    except TemplateError:
        return False
    return _matches(pattern, text)


def _find(pattern: str, text: str) -> str:
    return (compile_regexp(pattern).groups(text) or [""])[0]


def _find_all(pattern: str, text: str, limit: int) -> list[str]:
    return compile_regexp(pattern).find_all(text, limit)


def _replace_all(pattern: str, text: str, replacement: str) -> str:
    return compile_regexp(pattern).replace_all(text, replacement, literal=False)


def _replace_all_literal(pattern: str, text: str, replacement: str) -> str:
    return compile_regexp(pattern).replace_all(text, replacement, literal=True)


def _split(pattern: str, text: str, limit: int) -> list[str]:
    return compile_regexp(pattern).split(text, limit)


# Controllers run in UTC, whatever this machine's zone is.
def _must_to_date(layout: str, text: str) -> datetime:
    return dates._parse_go_time(layout, text, UTC)


def _to_date(layout: str, text: str) -> datetime:
    with suppress(ValueError):
        return _must_to_date(layout, text)
    return datetime.min.replace(tzinfo=UTC)


def _date_in_zone(layout: str, moment: Json, zone: str) -> str:
    if isinstance(moment, bool) or not isinstance(moment, datetime | int):
        return UNKNOWN  # Sprig takes any other type to mean now.
    return dates.date_in_zone(layout, moment, "UTC" if zone == "Local" else zone)


# A `must` variant fails in the same cases as its plain function, unless it is listed too.
_CORRECTED: Final[dict[str, Callable[..., Any]]] = {
    "has": _has,
    "uniq": _unique,
    "without": lambda items, *unwanted: [i for i in _items(items) if not _has(i, list(unwanted))],
    "deepEqual": deep_equal,
    "deepCopy": _deep_copy,
    "dict": _dict,
    "keys": _keys,
    "values": _values,
    "toString": to_text,
    "quote": lambda *values: " ".join(quote(to_text(v)) for v in values if v is not None),
    "typeOf": type_name,
    "typeIs": lambda name, value: name == type_name(value),
    "typeIsLike": lambda name, value: type_name(value) in (name, f"*{name}"),
    "kindOf": _kind_of,
    "kindIs": lambda kind, value: kind == _kind_of(value),
    "fail": _fail,
    "fromJson": _reading_json(defaults.from_json),
    "mustFromJson": _reading_json(defaults.must_from_json),
    "regexMatch": _matches_if_valid,
    "mustRegexMatch": _matches,
    "regexFind": _find,
    "regexFindAll": _find_all,
    "regexReplaceAll": _replace_all,
    "regexReplaceAllLiteral": _replace_all_literal,
    "regexSplit": _split,
    "semver": parse_version,
    "semverCompare": satisfies,
    "toDate": _to_date,
    "mustToDate": _must_to_date,
    "date": lambda layout, moment: _date_in_zone(layout, moment, "UTC"),
    "dateInZone": _date_in_zone,
    "date_in_zone": _date_in_zone,
    "htmlDate": lambda moment: _date_in_zone("2006-01-02", moment, "UTC"),
    "htmlDateInZone": lambda moment, zone: _date_in_zone("2006-01-02", moment, zone),
}


def _size(value: Json) -> int:
    return len(value) if isinstance(value, str | list) else 1


# Charged before the call, for functions whose work can dwarf their arguments.
_COSTS: Final[dict[str, Callable[..., int]]] = {
    "repeat": lambda count, text: count * len(text),
    "indent": lambda width, text: width * (text.count("\n") + 1),
    "nindent": lambda width, text: width * (text.count("\n") + 1),
    "until": lambda count: 8 * abs(count),
    "untilStep": lambda start, stop, step: 8 * abs((stop - start) // (step or 1)),
    "seq": lambda *n: 8 * abs((n[-1] - n[0]) // (n[1] or 1) if len(n) == 3 else _span(n)),
    "replace": lambda old, new, text: text.count(old) * len(new),
    "join": lambda separator, items: len(separator) * _size(items),
    "wrapWith": lambda width, separator, text: len(separator) * len(text),
    "trimAll": lambda cutset, text: len(cutset) * len(text) // 64,
    "trimall": lambda cutset, text: len(cutset) * len(text) // 64,
    "uniq": lambda items: _size(items) ** 2,
    "without": lambda items, *unwanted: _size(items) * len(unwanted),
    "toDate": lambda layout, text: len(layout) ** 2,
    "derivePassword": lambda *arguments: 1_000_000,
}


def _span(bounds: tuple[int, ...]) -> int:
    return bounds[1] - bounds[0] if len(bounds) == 2 else sum(bounds)


def _returning_int64(function: Callable[..., Any]) -> Callable[..., Int64]:
    return wraps(function)(lambda *arguments: Int64(function(*arguments)))


def _adapt(name: str, original: Callable[..., Any]) -> Function:
    if name in _UNPREDICTABLE or name.startswith(_UNPREDICTABLE_PREFIXES):
        return Function(name, None)
    plain = name[4].lower() + name[5:] if name.startswith("must") else name
    call = _CORRECTED.get(name) or _CORRECTED.get(plain) or original
    if name in _RETURN_INT64:
        call = _returning_int64(call)
    return Function(name, call, name in _SHALLOW, _COSTS.get(plain))


@cache
def sprig_functions(hermetic: bool) -> tuple[Function, ...]:
    originals = hermetic_text_func_map() if hermetic else text_func_map()
    return tuple(
        _adapt(name, call) for name, call in originals.items() if name not in ("env", "expandenv")
    )
