"""Limits the memory and CPU time of one claim or composite, nested composites included."""

import math
import time
from typing import Final

from diffs.expand.crossplane.values.errors import CompositionError, PatchError, UnpredictableError
from diffs.gotemplate.values import INT64_MAX, INT64_MIN
from diffs.model.values import Json

# In characters, summed over every simulated reconcile.
_MAX_SIZE: Final = 60_000_000
# Catches work that produces little, such as hashing the same large value many times.
_MAX_CPU_SECONDS: Final = 15
# For functions that run in another process.
_MAX_WAITING_SECONDS: Final = 180
_NODE_SIZE: Final = 32
_MAX_DEPTH: Final = 100


class CompositionBudget:
    def __init__(self) -> None:
        self._left = _MAX_SIZE
        self._reason = "it produces too much data"
        self._deadline = time.thread_time() + _MAX_CPU_SECONDS
        # Reading the CPU's clock is a system call, and it never runs ahead of this quicker one.
        self._earliest_end = time.monotonic() + _MAX_CPU_SECONDS
        self._waited = 0.0

    def wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > _MAX_WAITING_SECONDS:
            message = f"its functions take more than {_MAX_WAITING_SECONDS} seconds in all"
            raise UnpredictableError("function", message)

    def check_clock(self) -> None:
        if time.monotonic() > self._earliest_end and time.thread_time() > self._deadline:
            self.exhaust("it takes too long to compose")

    def exhaust(self, reason: str) -> None:
        """Fails this composite now, and every other composite that shares the budget."""
        self._left, self._reason = 0, reason
        self.spend(1)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise CompositionError(self._reason)

    def plain(self, value: Json, depth: int = 0) -> Json:
        """Copies a value as plain JSON, with whole numbers as int, and charges for its size."""
        if isinstance(value, str):
            self.spend(_NODE_SIZE + len(value))
            return value
        self.spend(_NODE_SIZE)
        if depth > _MAX_DEPTH:
            raise PatchError("the value is nested too deeply")
        if isinstance(value, dict):
            self.spend(sum(map(len, value)))
            return {key: self.plain(child, depth + 1) for key, child in value.items()}
        if isinstance(value, list):
            return [self.plain(child, depth + 1) for child in value]
        if value is None or isinstance(value, bool):
            return value
        if not math.isfinite(value):
            raise PatchError("the value is not a finite number")
        return int(value) if value == int(value) and INT64_MIN <= value <= INT64_MAX else value
