"""Validates and applies transforms. The values have Go's number types."""

from typing import Final

from diffs.expand.crossplane.patching import conversions
from diffs.expand.crossplane.patching.strings import regexp, transform_string
from diffs.expand.crossplane.values.errors import PatchError
from diffs.gotemplate.errors import TemplateError, check_search, check_size
from diffs.gotemplate.values import Int64, type_name, typed, wrap_int64
from diffs.model.values import Json, Object

# The field that each type of transform takes its operand from.
_MATH: Final = {"Multiply": "multiply", "ClampMin": "clampMin", "ClampMax": "clampMax"}
_STRING: Final = {
    "Format": "fmt",
    "Convert": "convert",
    "TrimPrefix": "trim",
    "TrimSuffix": "trim",
    "Regexp": "regexp",
    "Join": "join",
    "Replace": "replace",
}
_PATTERN: Final = {"literal": "literal", "regexp": "regexp"}
# In RE2 instructions, summed over one match transform. An ordinary pattern has a few dozen.
_MAX_PATTERNS_SIZE: Final = 500_000


def with_legacy_defaults(transform: Object) -> Object:
    """Fills in the Composition schema's defaults. A function's input does not get them."""
    filled = dict(transform)
    for key, default in (("string", "Format"), ("math", "Multiply")):
        if settings := transform.get(key):
            filled[key] = settings | {"type": settings.get("type") or default}
    if settings := transform.get("match"):
        patterns = [{"type": "literal"} | pattern for pattern in settings.get("patterns") or ()]
        filled["match"] = settings | {"patterns": patterns}
    return filled


def validate(transform: Object, legacy: bool) -> None:
    kind = transform.get("type")
    if kind not in ("math", "map", "match", "string", "convert"):
        raise PatchError(f"unknown transform type {kind!r}")
    settings = transform.get(kind)
    if not settings:
        raise PatchError(f"a {kind} transform needs its `{kind}` settings")
    if kind == "math":
        _require_operand(settings, "math", _MATH)
    elif kind == "match":
        _validate_match(settings)
    elif kind == "string":
        _validate_string(settings, legacy)
    elif kind == "convert":
        if settings.get("toType") not in conversions.TYPES:
            raise PatchError(f"convert.toType must be one of {', '.join(conversions.TYPES)}")
        if (settings.get("format") or "none") not in conversions.FORMATS:
            raise PatchError(f"convert.format must be one of {', '.join(conversions.FORMATS)}")


def _require_operand(settings: Object, name: str, operands: dict[str, str]) -> None:
    if settings.get("type") not in operands:
        raise PatchError(f"{name}.type must be one of {', '.join(operands)}")
    if settings.get(operands[settings["type"]]) is None:
        raise PatchError(f"{name}.{operands[settings['type']]} is required")


def _validate_match(settings: Object) -> None:
    if not settings.get("patterns"):
        raise PatchError("match.patterns needs at least one pattern")
    size = 0
    for index, pattern in enumerate(settings["patterns"]):
        # A missing type passes validation, and fails only when the pattern is reached.
        with_type = pattern | {"type": pattern.get("type") or "literal"}
        _require_operand(with_type, f"match.patterns[{index}]", _PATTERN)
        if pattern.get("type") == "regexp":
            size += _validate_regexp(pattern["regexp"])
        if size > _MAX_PATTERNS_SIZE:
            raise PatchError("its regular expressions are too large")


def _validate_string(settings: Object, legacy: bool) -> None:
    _require_operand(settings, "string", _STRING)
    if settings["type"] == "Regexp":
        if not settings["regexp"].get("match"):
            raise PatchError("string.regexp.match is required")
        _validate_regexp(settings["regexp"]["match"])
    elif settings["type"] == "Replace" and legacy:
        raise PatchError("Resources mode has no string transform of type Replace")
    elif settings["type"] == "Replace" and not settings["replace"].get("search"):
        raise PatchError("string.replace.search is required")


def _validate_regexp(pattern: str) -> int:
    """Returns the size of the compiled pattern."""
    try:
        return regexp(pattern).size
    except TemplateError as error:
        raise PatchError(error.cause) from None


def apply(transform: Object, value: Json, legacy: bool) -> Json:
    """Applies a transform that has passed `validate`."""
    settings = transform[transform["type"]]
    try:
        match transform["type"]:
            case "math":
                return _math(value, settings)
            case "map":
                return _map(value, settings)
            case "match":
                return _match(value, settings)
            case "convert":
                return conversions.convert(value, settings)
        text = transform_string(value, settings, legacy)
        check_size(len(text))
        return text
    except TemplateError as error:
        raise PatchError(error.cause) from None


def _math(value: Json, settings: Object) -> Json:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise PatchError(f"math needs a number, not {type_name(value)}")
    operand = Int64(settings[_MATH[settings["type"]]])
    if settings["type"] == "Multiply":
        return value * operand if isinstance(value, float) else wrap_int64(value * operand)
    whole = conversions.truncate(value)
    beyond = whole < operand if settings["type"] == "ClampMin" else whole > operand
    return operand if beyond else value


def _map(value: Json, pairs: Object) -> Json:
    if not isinstance(value, str):
        raise PatchError(f"map needs a string, not {type_name(value)}")
    if pairs.get(value) is None:
        raise PatchError("the key is not found in the map")
    return typed(pairs[value], integers=False)


def _match(value: Json, settings: Object) -> Json:
    size = 0
    for index, pattern in enumerate(settings.get("patterns") or ()):
        if not isinstance(value, str):
            raise PatchError(f"match needs a string, not {type_name(value)}")
        if not pattern.get("type"):
            raise PatchError(f"match.patterns[{index}].type is required")
        if pattern["type"] == "literal":
            matched = value == pattern["literal"]
        else:
            compiled = regexp(pattern["regexp"])
            size += compiled.size
            check_search(len(value) * size)
            matched = compiled.groups(value) is not None
        if matched:
            return typed(pattern.get("result"), integers=False)
    if settings.get("fallbackTo") != "Input":
        return typed(settings.get("fallbackValue"), integers=False)
    if settings.get("fallbackValue") is not None:
        raise PatchError("fallbackValue cannot be set together with `fallbackTo: Input`")
    return value
