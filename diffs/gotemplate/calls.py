"""Calling a function as Go would, within the budget, and without guessing at unknown values."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Final, NamedTuple

from gotpl import FunctionResult

from diffs.gotemplate.dialect import Function
from diffs.gotemplate.errors import TemplateError, check_size
from diffs.gotemplate.tracker import Tracker
from diffs.gotemplate.unknown import MARKER, is_unknown
from diffs.gotemplate.values import MapOrder, type_name
from diffs.model.paths import get_at
from diffs.model.values import Json, or_null

_GO_TYPES: Final = {
    "str": "string",
    "int": "int",
    "bool": "bool",
    "dict": "map[string]interface {}",
    "datetime": "time.Time",
}
_MUTATORS: Final = frozenset({"set", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"})
# Shallow, but the result still tells something of the first argument.
_READ_FIRST: Final = frozenset(
    {"len", "empty", "not", "append", "mustAppend", "push", "mustPush", "prepend", "mustPrepend"}
)
_IGNORE_ORDER: Final = frozenset({"sortAlpha", "len", "has", "mustHas", "empty", "not"})
_KEEP_ORDER: Final = frozenset({"uniq", "mustUniq", "concat", "without", "compact", "default"})
# The arguments that a shallow function looks at, where it is not all of them.
_INSPECTED: Final = {
    **dict.fromkeys(("dict", "list", "tuple"), slice(0)),
    **dict.fromkeys(("set", "append", "prepend", "push"), slice(1)),
    "default": slice(1, None),
    "ternary": slice(2, None),
}
# What these say about a map or list holds even if some value inside it is unknown.
_STRUCTURAL: Final = _MUTATORS | frozenset(
    {"keys", "pick", "omit", "pluck", "first", "last", "rest", "slice"}
)

# These leave the texts inside their arguments as they are.
_LAY_OUT: Final = _STRUCTURAL | frozenset(
    {"toYaml", "toJson", "toPrettyJson", "deepCopy", "indent", "nindent", "trim"}
)


class _Signature(NamedTuple):
    types: tuple[str | None, ...]
    # The last type stands for any number of arguments.
    variadic: bool


@cache
def _signature(call: Callable[..., Any]) -> _Signature:
    types, variadic = [], False
    for parameter in inspect.signature(call).parameters.values():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
            types.append(_GO_TYPES.get(annotation.partition("[")[0]))
            variadic = parameter.kind is parameter.VAR_POSITIONAL
    return _Signature(tuple(types), variadic)


def invoke(function: Function, arguments: list[Json], tracker: Tracker) -> Json:
    name = function.name
    tracker.check_clock()
    tracker.spend(10 + len(arguments))
    if function.call is None:
        tracker.random.add(name)
        return tracker.unknown(name, *arguments)
    marked = _read_arguments(function, arguments, tracker)
    if function.shallow and not _looks_at_unknown(name, arguments):
        marked = False
    elif function.shallow or (marked and any(map(is_unknown, arguments))):
        return _call_on_unknown(function, arguments, tracker)
    result = _call(function, function.call, arguments, tracker)
    _note_result(function, arguments, result, tracker)
    if name in _KEEP_ORDER and type(result) is list and MapOrder in map(type, arguments):
        result = MapOrder(result)
    if marked and name not in _STRUCTURAL and not _still_holds(result, arguments, tracker):
        return tracker.unknown(name, *arguments)
    return result


def _read_arguments(function: Function, arguments: list[Json], tracker: Tracker) -> bool:
    """Whether the function reads text that is partly unknown."""
    if function.name not in _IGNORE_ORDER and function.name not in _KEEP_ORDER:
        tracker.unordered |= any(isinstance(a, MapOrder) and len(a) > 1 for a in arguments)
    if function.shallow:
        arguments = arguments[::2] if function.name == "dict" else []
    elif function.name in ("eq", "ne"):
        # A map or list can only be compared with nil, which its contents do not affect.
        arguments = [a for a in arguments if not isinstance(a, dict | list)]
    return sum(tracker.consume(argument) for argument in arguments) > 0


def _looks_at_unknown(name: str, arguments: list[Json]) -> bool:
    """For a shallow function: whether it needs a value that it does not merely pass on."""
    if name in ("index", "get", "dig"):
        value, keys = _lookup(name, arguments)
        for key in keys:
            if is_unknown(value) or is_unknown(key):
                return True
            value = get_at(value, (key,)) if isinstance(key, str | int) else None
        return False
    return any(map(is_unknown, arguments[_INSPECTED.get(name, slice(None))]))


def _lookup(name: str, arguments: list[Json]) -> tuple[Json, list[Json]]:
    """The container and keys of `index`, `get`, `hasKey` or `dig`."""
    if not arguments:
        return None, []
    return (arguments[-1], arguments[:-2]) if name == "dig" else (arguments[0], arguments[1:])


def _still_holds(result: Json, arguments: list[Json], tracker: Tracker) -> bool:
    """Whether a result made from partly unknown text shows which part that is."""
    if isinstance(result, bool):
        # A test of a name is as good as never decided by its few random characters.
        return MARKER not in repr(arguments)
    return tracker.consume(result)


def _call_on_unknown(function: Function, arguments: list[Json], tracker: Tracker) -> Json:
    """Functions that lay out text keep the marker in its place. The rest hide it."""
    # What an unknown map would add to a known one is not known, and neither is its absence.
    tracker.guessed |= function.name in _MUTATORS and any(type(a) is dict for a in arguments[:1])
    if function.name in ("index", "get", "dig"):
        _note_lookup(*_lookup(function.name, arguments), tracker)
        default = filter(None, arguments[-2:-1] if function.name == "dig" else ())
        return tracker.unknown(function.name, *_reached(function.name, arguments), *default)
    if function.call and function.name in ("printf", "print", "quote", "indent", "nindent"):
        with suppress(TemplateError):
            result = _call(function, function.call, arguments, tracker)
            if tracker.consume(result) and "%!" not in result:
                return result
    return tracker.unknown(function.name, *arguments)


def _reached(name: str, arguments: list[Json]) -> list[Json]:
    """What a lookup got to before it met an unknown value, and the keys that were left."""
    value, keys = _lookup(name, arguments)
    while keys and not is_unknown(value) and not is_unknown(keys[0]):
        value, keys = get_at(value, (keys[0],)), keys[1:]
    return [or_null(value), *keys]


def _call(
    function: Function, call: Callable[..., Any], arguments: list[Json], tracker: Tracker
) -> Json:
    arguments = _checked(function.name, _signature(call), arguments)
    try:
        if function.cost:
            tracker.spend(function.cost(*arguments))
        result = call(*arguments)
        if isinstance(result, FunctionResult):
            if result.error:
                raise result.error
            return result.value
    except TemplateError as error:
        raise type(error)(f"error calling {function.name}: {error.cause}") from None
    except Exception:
        # Where Go would panic, a library function raises anything, and may quote a secret.
        types = ", ".join(map(type_name, arguments[:8]))
        raise TemplateError(f"error calling {function.name} with these values ({types})") from None
    return result


def _checked(name: str, signature: _Signature, arguments: list[Json]) -> list[Json]:
    fixed = len(signature.types) - signature.variadic
    if len(arguments) < fixed or (len(arguments) > fixed and not signature.variadic):
        wanted = f"at least {fixed}" if signature.variadic else fixed
        raise TemplateError(f"wrong number of args for {name}: want {wanted} got {len(arguments)}")
    checked = []
    for index, argument in enumerate(arguments):
        expected = signature.types[min(index, len(signature.types) - 1)]
        if argument is None and expected == _GO_TYPES["dict"] and name != "set":
            argument = {}
        elif expected and type_name(argument) != expected:
            found = "a missing or null value" if argument is None else type_name(argument)
            raise TemplateError(f"argument {index + 1} of {name} must be {expected}; got {found}")
        checked.append(argument)
    return checked


def _note_result(function: Function, arguments: list[Json], result: Json, tracker: Tracker) -> None:
    name = function.name
    if isinstance(result, str | list) and name not in ("index", "get", "dig", "default"):
        check_size(len(result))
        tracker.spend(len(result) // 4)
    if not (function.shallow or name in _LAY_OUT or isinstance(result, bool)):
        tracker.spend(len(tracker.reads) // 8)
        tracker.reworked |= tracker.reads
    if name in _MUTATORS:
        tracker.wrote(arguments[0])
    elif name in ("index", "get", "hasKey", "dig"):
        _note_lookup(*_lookup(name, arguments), tracker)
    elif name in _READ_FIRST:
        tracker.touch(arguments[0])


def _note_lookup(container: Json, keys: list[Json], tracker: Tracker) -> None:
    for depth, key in enumerate(keys):
        if not isinstance(container, dict | list) or not isinstance(key, str | int):
            return
        tracker.enter(container)
        child = get_at(container, (key,))
        if not isinstance(child, dict | list):
            tracker.touch(container, *(k for k in keys[depth:] if isinstance(k, str | int)))
        container = child
