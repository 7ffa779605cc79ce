"""Evaluate a CEL expression within bounds, or say why that cannot be done."""

import re
from functools import cache, lru_cache
from typing import Any

import orjson

from diffs.model.values import Json, Object

_MAX_BYTES = 256 * 1024 * 1024
_ITERATION_BUDGET = 10_000
_BINDS = re.compile(r"\.\s*(?:map|bind|optMap|optFlatMap)\s*\(")
_LOOPS = re.compile(r"\.\s*(?:map|filter|all|exists|exists_one|sortBy)\s*\(")
_REPEATS = re.compile(
    r"""\.\s*(?:replace|join)\s*\((?:((?:'[^'\\]*'|"[^"\\]*"|[\s,\d])*)\))?|\.\s*range\s*\(|%\.\d{3}"""
)
# Errors that the server would raise too. Any other may come from a difference in libraries.
_FAILURES = {
    "Key not found": "no such key",
    "Index error": "index out of bounds",
    "divide by zero": "division by zero",
    "modulus by zero": "modulus by zero",
    "cannot convert": "type conversion error",
    "invalid argument to": "invalid argument",
}


class NotEvaluatedError(Exception):
    """The message completes "the rule was not evaluated, as ..."."""


class RuleError(Exception):
    """The expression fails on these values, as it would on the server."""


def evaluate(expression: str, variables: Object) -> Json:
    program = _compile(expression)
    if program is None:
        raise NotEvaluatedError("it uses syntax or a function that topoplan does not have")
    if _could_exhaust_memory(expression, variables):
        raise NotEvaluatedError("it could need too much memory")
    try:
        result = program.eval(data=variables)
    except RuntimeError:
        raise NotEvaluatedError("it takes too many steps") from None
    if result.type().name() != "ERROR":
        return result.plain_value()
    # The library's own message may quote the value.
    for marker, failure in _FAILURES.items():
        if marker in str(result.plain_value()):
            raise RuleError(failure)
    raise NotEvaluatedError("it needs an operation that topoplan does not have for these values")


def _could_exhaust_memory(expression: str, variables: Object) -> bool:
    """The library limits iterations but not sizes, so bound what the text could build."""
    binds, repeats = len(_BINDS.findall(expression)), list(_REPEATS.finditer(expression))
    copies = "+" in expression or "format" in expression or repeats
    if not (copies and (binds or repeats or _LOOPS.search(expression))) and binds < 3:
        return False
    size = len(expression) + len(orjson.dumps(variables, default=bytes.hex))
    bound = size * (1 + expression.count("+") + expression.count(",")) ** max(binds, 1)
    if _LOOPS.search(expression):
        bound *= min(size // 8 + 1, _ITERATION_BUDGET)
    for repeat in repeats:
        if "range" in repeat[0] or "%" in repeat[0][:1]:
            return True
        bound *= size if repeat[1] is None else max(len(repeat[1]) // 2, 1)
    return bool(bound > _MAX_BYTES)


@lru_cache(maxsize=4096)
def _compile(expression: str) -> Any:
    environment = _environment()
    try:
        return environment.compile(expression)
    except RuntimeError:
        return None


@cache
def _environment() -> Any:
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings
    except ImportError:
        raise NotEvaluatedError("there is no CEL library for this platform") from None
    from diffs.merge.openapi.cel_library import declarations

    return cel.NewEnv(
        variables={"self": cel.Type.DYN, "oldSelf": cel.Type.DYN},
        extensions=[
            ext_strings.ExtStrings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_bindings.ExtBindings(),
        ],
        functions=declarations(),
    )
