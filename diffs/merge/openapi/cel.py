"""Evaluate a CEL expression, or say why that cannot be done. This runs only in the sandbox."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from diffs.merge.openapi.sandbox import NotEvaluatedError
from diffs.model.values import Object

# Errors that the server would raise too. Any other may come from a difference in libraries.
_FAILURES = {
    "Key not found": "no such key",
    "Index error": "index out of bounds",
    "divide by zero": "division by zero",
    "modulus by zero": "modulus by zero",
    "cannot convert": "type conversion error",
    "invalid argument to": "invalid argument",
}
# The server falls back to a rule's fixed message beyond this.
_LONGEST_MESSAGE = 5 * 1024


class Failure(NamedTuple):
    """The expression fails on these values, as it would on the server."""

    cause: str


def evaluate(expression: str, variables: Object) -> bool | str | Failure:
    """A rule gives a boolean and a message gives text. Any other result reads as false."""
    program = _compile(expression)
    if program is None:
        raise NotEvaluatedError("it uses syntax or a function that topoplan does not have")
    try:
        result = program.eval(data=variables)
    except RuntimeError:
        raise NotEvaluatedError("it takes too many steps") from None
    value = result.plain_value()
    if result.type().name() != "ERROR":
        is_message = isinstance(value, str) and len(value) <= _LONGEST_MESSAGE
        return str(value) if is_message else value is True
    # The library's own message may quote the value.
    for marker, cause in _FAILURES.items():
        if marker in str(value):
            return Failure(cause)
    raise NotEvaluatedError("it needs an operation that topoplan does not have for these values")


@lru_cache(maxsize=4096)
def _compile(expression: str) -> Any:
    compiler = environment("self", "oldSelf")
    try:
        return compiler.compile(expression)
    except RuntimeError:
        return None


@cache
def environment(*variables: str) -> Any:
    """Make a compiler that knows Kubernetes' functions and these variables."""
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings
    except ImportError:
        raise NotEvaluatedError(
            "the CEL library, cel-expr-python, is not installed; it needs Python 3.11 to 3.14, "
            "on macOS or on Linux with glibc"
        ) from None
    from diffs.merge.openapi.cel_library import declarations

    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[
            ext_strings.ExtStrings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_bindings.ExtBindings(),
        ],
        functions=declarations(),
    )
