"""Implements the string transform."""

import base64
import hashlib
import re
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

import orjson

from diffs.expand.crossplane.values.errors import PatchError
from diffs.gotemplate.errors import check_size
from diffs.gotemplate.floats import positional
from diffs.gotemplate.fmt import sprintf, to_text
from diffs.model.values import GO_JSON_ESCAPES, Json, Object

if TYPE_CHECKING:
    from diffs.gotemplate.regexp import Regexp

_BASE64: Final = re.compile(r"[A-Za-z0-9+/]*={0,2}")


def to_json(value: Json) -> str:
    """Writes JSON as Go's json.Marshal does."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_json(k)}:{to_json(value[k])}" for k in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_json, value)) + "]"
    if isinstance(value, float):
        plain = value == 0 or 1e-6 <= abs(value) < 1e21
        return positional(value) if plain else repr(value).replace("e-0", "e-")
    return orjson.dumps(value).decode().translate(GO_JSON_ESCAPES)


def to_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def regexp(pattern: str) -> "Regexp":
    # Imported here because RE2 is slow to load, and few Compositions need it.
    from diffs.gotemplate.regexp import compile_regexp

    return compile_regexp(pattern)


def _from_base64(value: Json) -> str:
    text = to_text(value).replace("\r", "").replace("\n", "")
    if len(text) % 4 or not _BASE64.fullmatch(text):
        raise PatchError("the text is not base64")
    return base64.b64decode(text).decode(errors="replace")


def _recase(value: Json, change: Callable[[str], str]) -> str:
    """Changes case one character at a time, as Go does. So ß has no upper case."""
    text = to_text(value)
    if text.isascii():
        return change(text)
    return "".join(new if len(new := change(c)) == 1 else "i" if c == "İ" else c for c in text)


def _hashed(value: Json) -> bytes:
    return (value if isinstance(value, str) else to_json(value)).encode()


_CONVERSIONS: Final[dict[str, Callable[[Json], str]]] = {
    "ToUpper": lambda value: _recase(value, str.upper),
    "ToLower": lambda value: _recase(value, str.lower),
    "ToBase64": lambda value: to_base64(to_text(value)),
    "FromBase64": _from_base64,
    "ToJson": to_json,
    "ToSha1": lambda value: hashlib.sha1(_hashed(value), usedforsecurity=False).hexdigest(),
    "ToSha256": lambda value: hashlib.sha256(_hashed(value)).hexdigest(),
    "ToSha512": lambda value: hashlib.sha512(_hashed(value)).hexdigest(),
    "ToAdler32": lambda value: str(zlib.adler32(_hashed(value))),
}


def transform_string(value: Json, settings: Object, legacy: bool) -> str:
    match settings["type"]:
        case "Format":
            return sprintf(settings["fmt"], value)
        case "Convert":
            if settings["convert"] not in _CONVERSIONS:
                raise PatchError(f"{settings['convert']} is not a string conversion")
            return _CONVERSIONS[settings["convert"]](value)
        case "TrimPrefix":
            return to_text(value).removeprefix(settings["trim"])
        case "TrimSuffix":
            return to_text(value).removesuffix(settings["trim"])
        case "Regexp":
            return _extract(to_text(value), settings["regexp"])
        case "Join":
            return _join(value, settings["join"].get("separator") or "", legacy)
    text, search = to_text(value), settings["replace"]["search"]
    replacement = settings["replace"].get("replace") or ""
    check_size(text.count(search) * len(replacement))
    return text.replace(search, replacement)


def _extract(text: str, settings: Object) -> str:
    groups, group = regexp(settings["match"]).groups(text), int(settings.get("group") or 0)
    if groups is None or not 0 <= group < len(groups):
        raise PatchError(f"regexp {settings['match']} has no match for group {group}")
    return groups[group]


def _join(items: Json, separator: str, legacy: bool) -> str:
    if not isinstance(items, list):
        raise PatchError("Join needs a list")
    check_size(len(items) * len(separator))
    joined = separator.join(map(to_text, items))
    if legacy or not items:
        return joined
    # function-patch-and-transform appends a final separator, then removes only one byte of it.
    return joined + separator.encode()[:-1].decode(errors="replace")
