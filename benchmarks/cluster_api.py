"""One ClusterClass edit over 1,000 Clusters against 100, from a base and from a snapshot."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, report, run

SMALL, LARGE = 100, 1_000
BASELINES = {"a base": ("--base", "base"), "a snapshot": ("--current", "current.yaml")}


def measure(folder: Path) -> Iterator[Result]:
    for size in (SMALL, LARGE):
        run(
            [sys.executable, "-m", "benchmarks.make_fleet", folder / str(size), str(size)],
            repeats=1,
        )
    for label, (option, name) in BASELINES.items():
        small, large = (
            run(
                [TOPOPLAN, "plan", "-f", fleet / "desired", option, fleet / name, "-o", "json"],
                (1,),
                2,
            )
            for fleet in (folder / str(SMALL), folder / str(LARGE))
        )
        work = f"One class edit over {LARGE:,} Clusters, from {label}"
        rate, growth = LARGE / large.cpu_seconds, large.seconds / small.seconds
        yield Result(work, f"{rate:.0f} clusters a second", "aim 100", rate >= 100)
        yield Result(
            f"{work}, against {SMALL}", f"{growth:.1f} times the time", "at most 12", growth <= 12
        )
        yield Result(
            f"{work}: memory", f"{large.peak_mb:.0f} MB", "under 1 GB", large.peak_mb < 1024
        )


if __name__ == "__main__":
    report(measure)
