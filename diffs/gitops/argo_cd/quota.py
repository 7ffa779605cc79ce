"""Limit what all the ApplicationSets of one side generate together, as sets can lead to sets."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

from diffs.load.excerpt import Excerpt
from diffs.model.errors import LimitError
from diffs.model.limits import Limits
from diffs.model.resource import Resource
from diffs.model.values import T

_FILES_PER_APPLICATION: Final = 4
_WORK_PER_APPLICATION: Final = 5_000
# How many sets may use up their budget before the others are no longer tried.
_FULL_BUDGETS: Final = 2


@dataclass
class Budget:
    """What one ApplicationSet may use."""

    # The limit on Applications, and how many of them the other sets have left.
    most: int
    room: int
    # In about tenths of a microsecond.
    work: int

    def spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            raise LimitError("its generators and templates take too long to evaluate")

    def collect(self, rows: Iterable[T], generator: Excerpt, are_final: bool = False) -> list[T]:
        """Stop as soon as there are too many rows. Each final row becomes an Application."""
        found: list[T] = []
        for row in rows:
            found.append(row)
            if len(found) > (self.room if are_final else self.most):
                where, others = generator.cause(), " with the other sets" * are_final
                cause = (
                    f"it would generate more than {self.most:,} Applications{others} "
                    "(a quarter of TOPOPLAN_MAX_FILES)"
                )
                raise LimitError(cause, where.file, where.line)
        self.room -= len(found) * are_final
        return found


class Quota:
    def __init__(self, limits: Limits) -> None:
        self._most = max(limits.max_files // _FILES_PER_APPLICATION, 1)
        self._room = self._most
        self._work = _FULL_BUDGETS * _WORK_PER_APPLICATION * self._most
        self._taken: dict[Resource, int] = {}

    @contextmanager
    def budget(self, application_set: Resource) -> Iterator[Budget]:
        """A set that is followed again first gives back the Applications that it took."""
        self._room += self._taken.pop(application_set, 0)
        work = min(self._work, _WORK_PER_APPLICATION * self._most)
        budget = Budget(self._most, self._room, work)
        try:
            budget.spend(0)
            yield budget
            self._taken[application_set], self._room = self._room - budget.room, budget.room
        finally:
            self._work -= work - budget.work
