"""The bookkeeping of one render: what it has read, and how much work it has done."""

import time
from typing import Final

from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.gotemplate.values import typed
from diffs.model.paths import Path, Step
from diffs.model.values import UNKNOWN, Json

# One unit is about a character handled in Python. This is a few seconds and tens of megabytes.
_MAX_WORK: Final = 5_000_000
# For work that the estimates miss.
_MAX_CPU_SECONDS: Final = 10
_MAX_DEPTH: Final = 200


class Tracker:
    """Maps and lists from the data are known by identity, wherever a template passes them."""

    def __init__(self, markers: tuple[str, ...], tag: bool) -> None:
        # Text that holds one of these is not fully known.
        self._markers = (MARKER, *markers)
        self._tag = tag
        # What the action that is being evaluated has read.
        self.reads: set[Path] = set()
        self.reworked: set[Path] = set()
        self.random: set[str] = set()
        self.guessed = False
        self.unordered = False
        self.work = 0
        self._deadline = time.thread_time() + _MAX_CPU_SECONDS
        # Each entry keeps its container alive, so that the id is not reused.
        self._paths: dict[int, tuple[Json, Path]] = {}
        self._written: dict[int, tuple[Json, set[Path]]] = {}

    def adopt(self, value: Json, integers: bool, path: Path = ()) -> Json:
        """A copy of the data with Go's number types. Sprig's `set` and `merge` change the copy."""
        copy: Json
        if isinstance(value, dict):
            copy = {
                key: item if type(item) is str else self.adopt(item, integers, (*path, key))
                for key, item in value.items()
            }
        elif isinstance(value, list):
            copy = [self.adopt(item, integers, (*path, i)) for i, item in enumerate(value)]
        else:
            return typed(value, integers)
        self._paths[id(copy)] = (copy, path)
        return copy

    def unknown(self, *inputs: Json) -> str:
        """The unknown value that is made from `inputs`."""
        if not self._tag:
            return UNKNOWN
        reads, self.reads = self.reads, set()
        self.consume(list(inputs))
        self.reads = reads
        return tagged(*inputs)

    def spend(self, work: int) -> None:
        self.work += max(work, 0)
        if self.work > _MAX_WORK:
            raise TemplateError("the template does too much work")

    def check_clock(self) -> None:
        if time.thread_time() > self._deadline:
            raise TemplateError("the template does too much work")

    def touch(self, container: Json, *steps: Step) -> None:
        """Note a read at `steps` below a map or list."""
        if known := self._paths.get(id(container)):
            self.reads.add(known[1] + steps)
        self.enter(container)

    def enter(self, container: Json) -> None:
        """Note a read of whatever the template has stored in a map."""
        if written := self._written.get(id(container)):
            self.inherit(written[1])

    def inherit(self, reads: set[Path]) -> None:
        self.spend(len(reads) // 8)
        self.reads |= reads

    def wrote(self, container: Json) -> None:
        self._written.setdefault(id(container), (container, set()))[1].update(self.reads)

    def consume(self, value: Json, depth: int = 0, covered: bool = False) -> bool:
        """Note a read of a whole value and pay for its size. True if part of it is unknown.

        Paying per visit also stops at values that share parts exponentially, or hold themselves.
        """
        if isinstance(value, str):
            self.spend(1 + len(value) // 4)
            return any(marker in value for marker in self._markers)
        if not isinstance(value, dict | list):
            return False
        if depth > _MAX_DEPTH:
            raise TemplateError("a value is nested too deeply, or holds itself")
        self.spend(4 + len(value) * (2 + depth // 2))
        if covered:
            self.enter(value)
        else:
            self.touch(value)
            covered = id(value) in self._paths
        unknown = False
        for child in (*value, *value.values()) if isinstance(value, dict) else value:
            unknown |= self.consume(child, depth + 1, covered)
        return unknown
