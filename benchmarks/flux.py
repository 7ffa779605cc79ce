"""One edit in a Flux repository, against `flux-local diff ks`, and at ten times the size."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, report, run

HERE = Path(__file__).parent
AGAINST_PEER = "Flux, one edit among 200 applications, against `flux-local diff ks`"


def plan_command(folder: Path, apps: int) -> list[str | Path]:
    top = folder / str(apps)
    run([sys.executable, HERE / "make_flux_repository.py", top, str(apps)], repeats=1)
    return [TOPOPLAN, "plan", "-f", top / "desired", "--base", top / "base"]


def peer_seconds(peer: str, top: Path) -> float:
    """Time one run, which takes long enough to be steady. The peer needs two checkouts."""
    for side in ("base", "desired"):
        subprocess.run(["git", "init", "-q", top / side], check=True)
    paths = ["--path", top / "desired/clusters/prod", "--path-orig", top / "base/clusters/prod"]
    with contextlib.chdir(top / "desired"):
        return run([peer, "diff", "ks", "-A", *map(str, paths)], repeats=1).seconds


def measure(folder: Path) -> Iterator[Result]:
    os.environ["PATH"] += f"{os.pathsep}{HERE.parent / '.tools' / 'bin'}"
    large, usual = (run(plan_command(folder, apps), exits=(1,)) for apps in (2_000, 200))
    if peer := shutil.which("flux-local"):
        seconds = peer_seconds(peer, folder / "200")
        ratio = seconds / usual.seconds
        measured = f"{ratio:.0f} times as fast ({usual.seconds:.2f} s against {seconds:.0f} s)"
        yield Result(AGAINST_PEER, measured, "20 times", ratio >= 20)
    else:
        skipped = "skipped: flux-local, which needs Python 3.13, is not on PATH"
        yield Result(AGAINST_PEER, skipped, "20 times", False)
    growth = large.cpu_seconds / usual.cpu_seconds
    yield Result(
        "Flux, 2,000 applications against 200",
        f"{growth:.1f} times the CPU time ({large.cpu_seconds:.1f} s, {large.peak_mb:.0f} MB)",
        "at most 12, under 500 MB",
        growth <= 12 and large.peak_mb < 500,
    )


if __name__ == "__main__":
    report(measure)
