"""Limits a build's work. A small tree can have a huge result by reusing bases or values."""

from typing import Final

from diffs.model.errors import LimitError
from diffs.model.limits import Limits

_STEPS_PER_OBJECT: Final = 100


class Budget:
    """Counts a build's objects, folders and steps. A step is one comparison or ten bytes copied."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._steps = limits.max_objects * _STEPS_PER_OBJECT + 100_000
        self._objects = limits.max_objects
        self._folders = limits.max_files

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise LimitError("the build repeats or copies too much (TOPOPLAN_MAX_OBJECTS)")

    def count_object(self) -> None:
        self._objects -= 1
        if self._objects < 0:
            most = self.limits.max_objects
            raise LimitError(f"the build has more than {most:,} objects (TOPOPLAN_MAX_OBJECTS)")

    def count_folder(self) -> None:
        self._folders -= 1
        if self._folders < 0:
            most = self.limits.max_files
            raise LimitError(f"the build reads more than {most:,} folders (TOPOPLAN_MAX_FILES)")
