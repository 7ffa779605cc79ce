"""What the benchmarks share. Each has `measure(folder)`, which yields Results."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TOPOPLAN = str(Path(sys.executable).with_name("topoplan"))
# A child's peak memory starts from its parent's size, so a small process starts each command.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
seconds = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), seconds, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Result(NamedTuple):
    """A row of the table in docs/performance.md."""

    work: str
    measured: str
    target: str
    met: bool


def run(command: Sequence[str | Path], exits: Collection[int] = (0,), repeats: int = 3) -> Run:
    """The quickest of several runs of a whole process. Its output is thrown away."""
    return min(_run_once(command, exits) for _ in range(repeats))


def race(
    ours: Sequence[str | Path],
    peer: Sequence[str | Path],
    exits: tuple[int, int] = (0, 0),
    times: int = 5,
) -> tuple[Run, Run]:
    """Run two commands in turn several times, and give the pair of runs with the median ratio.

    A shared machine's speed drifts within seconds, so only neighbouring runs compare fairly.
    """
    pairs = [(_run_once(ours, exits[:1]), _run_once(peer, exits[1:])) for _ in range(times)]
    return sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[times // 2]


def _run_once(command: Sequence[str | Path], exits: Collection[int]) -> Run:
    launched = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    status, seconds, cpu_seconds, peak = map(float, subprocess.check_output(launched).split())
    if status not in exits:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {status:.0f}")
    return Run(seconds, cpu_seconds, peak / (1024**2 if sys.platform == "darwin" else 1024))


def peak_mb_of_all(command: Sequence[str | Path]) -> float:
    """Sample the memory of a process and its descendants on Linux, counting shared pages once."""
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, TypeError):  # A process may end while it is read.
                peak = max(peak, sum(map(proportional_megabytes, process_family(process.pid))))
            time.sleep(0.05)
    return peak


def process_family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid, *(member for child in children for member in process_family(child))]


def proportional_megabytes(pid: int) -> float:
    """Read PSS, which divides each shared page among the processes that share it."""
    return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024


def in_own_process(measure: Callable[[Path], Iterable[Result]], folder: Path) -> list[Result]:
    """Run a benchmark that loads much, or sets Django up, in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_listed, measure, folder).result()


def _listed(measure: Callable[[Path], Iterable[Result]], folder: Path) -> list[Result]:
    return list(measure(folder))


def report(*benchmarks: Callable[[Path], Iterable[Result]]) -> None:
    """Run benchmarks, each in a scratch folder, and print their rows as Markdown."""
    print("| Work | Measured | Target | Met |\n| --- | --- | --- | --- |")
    for measure in benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            for work, measured, target, met in measure(Path(folder)):
                print(f"| {work} | {measured} | {target} | {'yes' if met else 'no'} |", flush=True)
