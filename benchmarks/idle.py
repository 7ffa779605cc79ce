"""What an idle `topoplan serve` costs. It reads /proc, so it runs only on Linux."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.harness import TOPOPLAN, Result, process_family, proportional_megabytes, report

# Half of what version 0.2.0 took.
PROCESSES, MEGABYTES, CPU_SECONDS = 7, 270, 3.5
_IDLE_CPU_PER_SECOND = 0.05


def measure(folder: Path) -> Iterator[Result]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TOPOPLAN_")}
    environment |= {"TOPOPLAN_DATA_DIR": str(folder), "TOPOPLAN_WORKER_CONCURRENCY": "2"}
    serve = [TOPOPLAN, "serve", "--port", "0"]
    with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if line.startswith("http"))
            httpx.get(link, follow_redirects=True, timeout=60, trust_env=False).raise_for_status()
            seconds = _cpu_seconds_once_idle(server.pid)
            family = process_family(server.pid)
            megabytes = sum(map(proportional_megabytes, family))
        finally:
            server.terminate()
    yield Result(
        "An idle `serve`, after its first start and first page",
        f"{len(family)} processes, {megabytes:.0f} MB, {seconds:.1f} s of CPU",
        f"at most {PROCESSES}, {MEGABYTES} MB and {CPU_SECONDS} s",
        len(family) <= PROCESSES and megabytes <= MEGABYTES and seconds <= CPU_SECONDS,
    )


def _cpu_seconds_once_idle(pid: int) -> float:
    before = -1.0
    while (now := sum(map(_cpu_seconds, process_family(pid)))) - before > _IDLE_CPU_PER_SECOND:
        before = now
        time.sleep(1)
    return now


def _cpu_seconds(pid: int) -> float:
    """Add user and system time, of the process and of its children that have ended."""
    columns = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, columns[11:15])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    report(measure)
