"""Limit the time for validation. A schema is a user's file, and can ask for any amount of work."""

import time
from collections.abc import Callable
from typing import Final, TypeVar

import orjson

from diffs.merge.openapi.sandbox import NotEvaluatedError, SandboxError, call
from diffs.model.values import Json

T = TypeVar("T")

# In CPU seconds. Each value earns many times what an ordinary schema spends on it.
_RESERVE: Final = 3.0
_PER_VALUE: Final = 0.05
_PER_BYTE: Final = 2e-6
_SANDBOX_FAILURES: Final = 3
_STEPS_PER_READING: Final = 64


class SpentError(Exception):
    """The budget allows no more work on this value."""


class ValidationBudget:
    """Shared by the values of one plan, so that many small ones cannot add up to a long run."""

    def __init__(self) -> None:
        self.seconds = _RESERVE
        self.sandbox_failures = 0


class Meter:
    """Charges the work on one value to a budget."""

    def __init__(self, budget: ValidationBudget, value: Json) -> None:
        earned = _PER_BYTE * len(orjson.dumps(value))
        budget.seconds = min(budget.seconds + _PER_VALUE, _RESERVE) + earned
        self._budget, self._steps, self._read_at = budget, 0, time.thread_time()

    def step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_PER_READING == 0:
            self._charge()

    def sandboxed(self, function: Callable[..., T], *arguments: object) -> T:
        self._charge()
        if self._budget.sandbox_failures >= _SANDBOX_FAILURES:
            raise SpentError
        try:
            result, seconds = call(function, *arguments)
        except SandboxError:
            self._budget.sandbox_failures += 1
            raise
        self._budget.seconds -= seconds
        if isinstance(result, NotEvaluatedError):
            raise result
        return result

    def _charge(self) -> None:
        earlier, self._read_at = self._read_at, time.thread_time()
        self._budget.seconds -= self._read_at - earlier
        if self._budget.seconds <= 0:
            raise SpentError
