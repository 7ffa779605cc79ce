"""The share of an offline plan that the reference graph takes, and how that part grows."""

import gc
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Result, in_own_process, report, run
from benchmarks.offline import plan, write_manifests
from diffs.api import PlanInputs, build, open_path
from diffs.planning import planner

_PACKAGE = "diffs.assess.references"


def check_seconds(old: Path, new: Path) -> float:
    """Give the CPU time that finding, redacting and summarising consequences adds to a plan."""
    made = planner.Planner(PlanInputs(build([open_path(new)]), build([open_path(old)])))
    parts = [made.run()]

    def finish() -> float:
        gc.disable()  # As in the command.
        started = time.process_time()
        made.finish(parts)
        gc.enable()
        return time.process_time() - started

    checked, unchecked = [], []
    for _ in range(7):
        checked.append(finish())
        with patch.object(planner, "with_consequences", lambda plan, _: plan):
            unchecked.append(finish())
    return min(checked) - min(unchecked)


def import_seconds() -> float:
    def once() -> float:
        command = [sys.executable, "-X", "importtime", "-c", f"import {planner.__name__}"]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return sum(int(line.split()[2]) for line in log.splitlines() if _PACKAGE in line) / 1e6

    return min(once() for _ in range(5))


def measure(folder: Path) -> list[Result]:
    return in_own_process(measure_here, folder)


def measure_here(folder: Path) -> Iterator[Result]:
    files = write_manifests(folder, 3_000)
    few, whole = check_seconds(*files), run(plan(*files), (1,), repeats=5).cpu_seconds
    added = few + import_seconds()
    share = added / (whole - added)
    yield Result(
        "Reference graph in the offline plan of 3,000 objects",
        f"adds {share:.0%} ({added * 1000:.0f} of {whole * 1000:.0f} ms of CPU, with its imports)",
        "at most 10%",
        share <= 0.1,
    )
    growth = check_seconds(*write_manifests(folder, 30_000)) / few
    work = "Reference graph, 30,000 objects against 3,000"
    yield Result(work, f"{growth:.1f} times the time", "at most 12", growth <= 12)


if __name__ == "__main__":
    report(measure)
