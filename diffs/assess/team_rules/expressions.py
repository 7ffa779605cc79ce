"""Compile and evaluate the `when` of a rule. These functions run only in the sandbox."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from diffs.merge.openapi.cel import environment
from diffs.model.paths import leaves
from diffs.model.values import UNKNOWN, Json, Object

Variable: TypeAlias = Literal["change", "plan"]

STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_NUMBER = re.compile(r"\b\d{1,18}\b")
_COMPILE_ERROR = re.compile(r"ERROR: <input>:\d+:\d+: (.*?)(?: \(in container '')?\)?$", re.M)
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
_MOST_GUESSES: Final = 24


class Fault(NamedTuple):
    cause: str


# None: false for the values in the plan, but true for some value of what is known after apply.
Answer: TypeAlias = bool | Fault | None


def variable_of(expression: str) -> Variable | Fault:
    """Say which variable the expression reads, or why it cannot be compiled."""
    both = _compile(expression, "change", "plan")
    if isinstance(both, Fault):
        return both
    if str(both.return_type()) not in ("BOOL", "DYN"):
        return Fault("it must give true or false")
    variables: tuple[Variable, ...] = ("plan", "change")
    for variable in variables:
        if not isinstance(_compile(expression, variable), Fault):
            return variable
    return Fault("it reads both `change` and `plan`. Use plan.changes.exists(c, ...) instead")


def answers(expression: str, variable: Variable, values: list[Object], probe: bool) -> list[Answer]:
    """Evaluate for each value. With `probe`, also try values for what is known after apply."""
    program, found = _compile(expression, variable), list[Answer]()
    for value in values:
        answer: Answer = _run(program, {variable: value})
        if answer is False and probe and any(UNKNOWN in str(leaf) for _, leaf in leaves(value)):
            guessed = (_with_guess(value, guess) for guess in _guesses(expression))
            if any(_run(program, {variable: other}) is True for other in guessed):
                answer = None
        found.append(answer)
    return found


@lru_cache(maxsize=1024)
def _compile(expression: str, *variables: Variable) -> Any:
    try:
        return environment(*variables).compile(expression)
    except RuntimeError as error:
        found = _COMPILE_ERROR.search(str(error))
        return Fault(found[1] if found else _STATUS.sub("", str(error)))


def _run(program: Any, data: Object) -> bool | Fault:
    try:
        result = program.eval(data=data)
    except RuntimeError:
        return Fault("it takes too many steps")
    value = result.plain_value()
    if result.type().name() == "ERROR":  # The message may quote the plan, which is redacted.
        return Fault(_STATUS.sub("", str(value))[:200])
    return value if isinstance(value, bool) else Fault("it must give true or false")


def _guesses(expression: str) -> Iterator[Json]:
    """Yield the values that the expression is likely to look for: its own literals."""
    texts = [text[1:-1] for text in STRING.findall(expression)]
    numbers = map(int, _NUMBER.findall(STRING.sub("", expression)))
    yield from (True, False)
    yield from list(dict.fromkeys([*texts, *numbers]))[:_MOST_GUESSES]


def _with_guess(value: Json, guess: Json, key: str = "") -> Json:
    if isinstance(value, dict):
        return {key: _with_guess(child, guess, key) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_guess(child, guess) for child in value]
    if value == UNKNOWN:
        return guess
    # The unknown part of a generated name is random, so no rule looks for it.
    is_guessed = isinstance(value, str) and key not in ("name", "address")
    return value.replace(UNKNOWN, str(guess)) if is_guessed else value
