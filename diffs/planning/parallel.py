"""Make one plan on several cores, in forked processes. The plan is the same as on one core."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Final

from diffs.load.programs.exits import clean_up
from diffs.model.findings import Findings
from diffs.model.limits import MEGABYTE
from diffs.model.plan import Plan
from diffs.planning.pickling import pickled
from diffs.planning.planner import Planner, Progress
from diffs.planning.request import PlanInputs, PlanOptions

# Reading the input and assessing the result are not divided, so more processes gain little.
_MOST_PROCESSES: Final = 8
# What the forks may add together. Counting references makes each copy most of the parsed input.
_EXTRA_MEMORY: Final = 300 * MEGABYTE
# With less work than this, a fork costs more than it saves.
_FEWEST_EDITED: Final = 400
_FEWEST_UNITS: Final = 10
# The units are cut into this many slices. A process takes the next slice when it is free.
_SLICES: Final = 100


def make_plan_in_parallel(
    inputs: PlanInputs, options: PlanOptions, progress: Progress, processes: int | None = None
) -> Plan:
    planner = Planner(inputs, options)
    processes = processes or _useful_processes(planner, inputs)
    if processes == 1:
        return planner.finish([planner.run(progress=progress)])
    slices = min(_SLICES, planner.unit_count)
    parts: dict[int, Findings] = {}
    with ExitStack() as stack:
        waiting = stack.enter_context(_queue_of(slices))
        children = [
            stack.enter_context(_Child(planner, waiting, slices)) for _ in range(1, processes)
        ]
        for number in _taken_from(waiting):
            parts[number] = planner.run(number, slices)
            progress(number + 1, slices)
        for child in children:
            parts |= child.findings()
    # What a child left undone, because it failed or was killed, raises its real error here.
    undone = [planner.run(number, slices) for number in range(slices) if number not in parts]
    return planner.finish([*parts.values(), *undone])


def _queue_of(slices: int) -> BinaryIO:
    """Put each slice's number in a pipe, as one byte, so that only one process can read it."""
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(bytes(range(slices)))
    return os.fdopen(reading, "rb", buffering=0)


def _taken_from(waiting: BinaryIO) -> Iterator[int]:
    while number := waiting.read(1):
        yield number[0]


def _useful_processes(planner: Planner, inputs: PlanInputs) -> int:
    # A fork must not share a cluster's connections, or a lock that a working thread holds.
    working = sum(not thread.daemon for thread in threading.enumerate())
    if sys.platform != "linux" or inputs.cluster or working > 1:
        return 1
    # Equal documents are parsed once, so an unedited object has the very same body on both sides.
    earlier = {id(resource.body) for resource in inputs.base.resources} if inputs.base else set()
    edited = sum(id(resource.body) not in earlier for resource in inputs.desired.resources)
    useful = 1 + max(edited // _FEWEST_EDITED, planner.unit_count // _FEWEST_UNITS)
    affordable = 1 + _EXTRA_MEMORY // _resident_bytes()
    return min(useful, affordable, len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class _Child:
    """Plans some slices in a forked process."""

    def __init__(self, planner: Planner, waiting: BinaryIO, slices: int) -> None:
        reading, writing = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(reading)
                found = {n: pickled(planner.run(n, slices)) for n in _taken_from(waiting)}
                clean_up()  # The parent kills this process as soon as it has the result.
                with os.fdopen(writing, "wb") as pipe:
                    pickle.dump(found, pipe)
            finally:
                os._exit(0)
        os.close(writing)
        self._pipe = os.fdopen(reading, "rb")

    def findings(self) -> dict[int, Findings]:
        try:
            found = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            return {}
        return {number: pickle.loads(part) for number, part in found.items()}

    def __enter__(self) -> "_Child":
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
