"""x-kubernetes-validations: decide which rules apply, and give CEL the values that it expects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from diffs.merge.openapi.budget import Meter, SpentError
from diffs.merge.openapi.cel import Failure, evaluate
from diffs.merge.openapi.formats import has_format, parse_bytes
from diffs.merge.openapi.sandbox import NotEvaluatedError
from diffs.merge.openapi.structure import EMBEDDED, field_schema
from diffs.merge.problem import Problem, type_name
from diffs.model.paths import Path
from diffs.model.values import ABSENT, Json, Object, as_list, as_map, canonical

# One that is not closed runs to the end, or each quote in it would start another search.
_STRING = r"""'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?"""
_SELECTION = re.compile(rf"{_STRING}|has\([\w. ]*\)|(?<![\w.])(self|oldSelf)\b((?:\.\w+)*)")
_FORMAT_CHECK = re.compile(rf"{_STRING}|\bformat\.(\w+)\(\)\.validate\(([\w.]+)\)")
_FIELD_PATH = re.compile(r"\.([^.\[]+)|\['([^']*)'\]")
_RESERVED = re.compile(
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package"
    "|namespace|return|var|void|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_VISIBLE = ("name", "generateName")
_CONVERSIONS = {"duration": "duration", "date-time": "timestamp"}
_REASONS = {
    "FieldValueForbidden": "Forbidden",
    "FieldValueRequired": "Required value",
    "FieldValueDuplicate": "Duplicate value",
}


def check_rules(
    value: Json,
    schema: Object,
    old: Json,
    path: Path,
    excused: bool,
    transitions: bool,
    meter: Meter,
) -> Iterator[tuple[Problem, bool]]:
    """Each rule on one value that does not pass, and whether it could be evaluated."""
    has_old = old is not ABSENT and old is not None
    # By whether the rule compares with the old value.
    bindings: dict[bool, Object] = {}
    for rule in map(as_map, as_list(schema.get("x-kubernetes-validations"))):
        meter.step()
        text = str(rule.get("rule", "true"))
        optional = rule.get("optionalOldSelf") is True
        compares = _uses_old(text)
        applies = transitions and (has_old or optional) if compares else not excused
        if not applies:
            continue
        if compares not in bindings:
            earlier = _typed(old, schema, True) if compares and has_old else None
            bindings[compares] = {"self": _typed(value, schema, compares), "oldSelf": earlier}
        variables = bindings[compares]
        try:
            result = meter.sandboxed(evaluate, _program(text, schema, optional, has_old), variables)
        except NotEvaluatedError as error:
            detail = f"the rule `{' '.join(text.split())}` was not evaluated, as {error}"
            yield Problem(path, detail), False
            continue
        if result is True:
            continue
        if isinstance(result, Failure):
            message = f"{result.cause} evaluating rule: {rule.get('message') or text}"
        else:
            message = _message(rule, schema, variables, meter)
        steps = ["".join(step) for step in _FIELD_PATH.findall(str(rule.get("fieldPath", "")))]
        reason = _REASONS.get(str(rule.get("reason")), f'Invalid value: "{type_name(value)}"')
        yield Problem((*path, *steps), f"{reason}: {message.strip()}"), True


@lru_cache(maxsize=4096)
def _uses_old(text: str) -> bool:
    return "oldSelf" in re.sub(_STRING, "", text)


def _message(rule: Object, schema: Object, variables: Object, meter: Meter) -> str:
    if expression := rule.get("messageExpression"):
        program = _program(str(expression), schema, False, True)
        with suppress(NotEvaluatedError, SpentError):
            text = meter.sandboxed(evaluate, program, variables)
            if isinstance(text, str) and text.strip():
                return text
    return str(rule.get("message") or f"failed rule: {rule.get('rule')}")


def _program(text: str, schema: Object, optional: bool, has_old: bool) -> str:
    """Rewrite a rule to build its own times and optionals, which the library cannot be given."""

    def convert(match: re.Match[str]) -> str:
        if not match[1] or (optional and match[1] == "oldSelf"):
            return match[0]
        names, node = [match[1], *match[2].split(".")[1:]], schema
        for end in range(1, len(names) + 1):
            if function := _CONVERSIONS.get(str(node.get("format"))):
                return ".".join([f"{function}({'.'.join(names[:end])})", *names[end:]])
            node = (field_schema(node, names[end]) if end < len(names) else None) or {}
        return match[0]

    def check_format(match: re.Match[str]) -> str:
        faults = f"optional.ofNonZeroValue(formatFaults('{match[1]}', {match[2]}))"
        return faults if match[1] else match[0]

    text = _SELECTION.sub(convert, _FORMAT_CHECK.sub(check_format, text))
    if not optional:
        return text
    earlier = "optional.of(oldSelf)" if has_old else "dyn(optional.none())"
    return f"cel.bind(oldSelf, {earlier}, {text}\n)"


def _typed(value: Json, schema: Object, comparable: bool) -> Json:
    """Convert a value for CEL. With `comparable`, sort sets and keyed lists to ignore order."""
    if isinstance(value, dict):
        declared = as_map(schema.get("properties"))
        if schema.get(EMBEDDED) is True:
            metadata = as_map(value.get("metadata"))
            value = value | {"metadata": {k: metadata[k] for k in _VISIBLE if k in metadata}}
        return {
            alias: typed
            for name, child in value.items()
            if child is not None or name not in declared
            for typed in [_typed(child, field_schema(schema, name) or {}, comparable)]
            for alias in (_aliases(name) if name in declared else (name,))
        }
    if isinstance(value, list):
        if comparable and schema.get("x-kubernetes-list-type") in ("set", "map"):
            value = sorted(value, key=canonical)
        return [_typed(item, as_map(schema.get("items")), comparable) for item in value]
    if type(value) is int and schema.get("type") == "number":
        return float(value)
    if isinstance(value, str) and schema.get("format") == "byte" and has_format(value, "byte"):
        return parse_bytes(value)
    return value


@lru_cache(maxsize=4096)
def _aliases(name: str) -> tuple[str, ...]:
    if _RESERVED.fullmatch(name):
        return name, f"__{name}__"
    return (re.sub(r"__|[./-]", lambda match: _ESCAPES[match[0]], name),)
