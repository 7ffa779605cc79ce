"""Limits a build's work. A small tree can have a huge result by reusing bases or values."""

from collections.abc import Callable
from typing import Final, NamedTuple

from diffs.model.errors import LimitError
from diffs.model.limits import Limits

_STEPS_PER_OBJECT: Final = 100
BYTES_REREAD_PER_STEP: Final = 4
# Few builds enter this many folders, so only those pay for a forecast.
_FOLDERS_BEFORE_FORECAST: Final = 16


class Size(NamedTuple):
    """The least that a build takes, counting each use of a base."""

    folders: int = 0
    objects: int = 0
    bytes_reread: int = 0


class BuildBudget:
    """Counts a build's objects, folders and steps. A step is one comparison or ten bytes copied.

    `forecast` lets a build that must pass a limit fail at once, and not after all that work.
    """

    def __init__(self, limits: Limits, forecast: Callable[[], Size] = Size) -> None:
        self.limits = limits
        self._forecast = forecast
        self._steps = limits.max_objects * _STEPS_PER_OBJECT + 100_000
        self._objects = limits.max_objects
        self._folders = limits.max_files

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise LimitError("the build repeats or copies too much (TOPOPLAN_MAX_OBJECTS)")

    def count_object(self, count: int = 1) -> None:
        self._objects -= count
        if self._objects < 0:
            most = self.limits.max_objects
            raise LimitError(f"the build has more than {most:,} objects (TOPOPLAN_MAX_OBJECTS)")

    def count_folder(self, count: int = 1) -> None:
        self._folders -= count
        if self._folders < 0:
            most = self.limits.max_files
            raise LimitError(f"the build reads more than {most:,} folders (TOPOPLAN_MAX_FILES)")
        if self.limits.max_files - self._folders == _FOLDERS_BEFORE_FORECAST:
            size, trial = self._forecast(), BuildBudget(self.limits)
            trial.count_object(size.objects)
            trial.count_folder(size.folders)
            trial.spend(size.bytes_reread // BYTES_REREAD_PER_STEP)
