"""Make one plan on several cores, in forked processes. The plan is the same as on one core."""

import os
import pickle
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Final

from diffs.load.exits import clean_up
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
# Each process takes every nth of these slices, since neighbouring units cost about the same.
_SLICES: Final = 100


def make_plan_in_parallel(
    inputs: PlanInputs, options: PlanOptions, progress: Progress, processes: int | None = None
) -> Plan:
    planner = Planner(inputs, options)
    processes = processes or _useful_processes(planner, inputs)
    if processes == 1:
        return planner.finish([planner.run(progress=progress)])
    slices = min(_SLICES, planner.unit_count)
    own, *others = (range(first, slices, processes) for first in range(processes))
    parts = []
    with ExitStack() as stack:
        children = [stack.enter_context(_Child(planner, share, slices)) for share in others]
        for done, number in enumerate(own, 1):
            parts.append(planner.run(number, slices))
            progress(done, len(own))
        for child in children:
            parts += child.findings()
    return planner.finish(parts)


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

    def __init__(self, planner: Planner, share: range, slices: int) -> None:
        self._planner, self._share, self._slices = planner, share, slices
        reading, writing = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(reading)
                with os.fdopen(writing, "wb") as pipe:
                    found = pickled(self._run())
                    clean_up()  # The parent kills this process as soon as it has the result.
                    pipe.write(found)
            finally:
                os._exit(0)
        os.close(writing)
        self._pipe = os.fdopen(reading, "rb")

    def _run(self) -> list[Findings]:
        return [self._planner.run(number, self._slices) for number in self._share]

    def findings(self) -> list[Findings]:
        try:
            parts: list[Findings] = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            # The child failed or was killed. Doing its work here raises the real error, if any.
            return self._run()
        return parts

    def __enter__(self) -> "_Child":
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
