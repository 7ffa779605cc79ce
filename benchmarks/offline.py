"""`topoplan plan` on plain manifests, against PyYAML with DeepDiff, and at larger sizes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, Run, report, run

HERE = Path(__file__).parent


def write_manifests(folder: Path, objects: int) -> tuple[Path, Path]:
    """The old and the new file. One object in twenty differs."""
    run([sys.executable, HERE / "make_manifests.py", folder, str(objects), "bench"], repeats=1)
    return folder / "current.yaml", folder / "desired.yaml"


def plan(folder: Path, objects: int, repeats: int) -> Run:
    old, new = write_manifests(folder, objects)
    return run([TOPOPLAN, "plan", "-f", new, "--base", old, "-o", "json"], (1,), repeats)


def measure(folder: Path) -> Iterator[Result]:
    usual = plan(folder, 3_000, repeats=5)
    peer = run([sys.executable, HERE / "offline_peer.py", *write_manifests(folder, 3_000)])
    ratio = peer.seconds / usual.seconds
    yield Result(
        "Offline plan, 3,000 objects a side, against PyYAML's C loader with DeepDiff",
        f"{ratio:.1f} times as fast ({usual.seconds:.2f} s against {peer.seconds:.2f} s)",
        "8 times; aim 15",
        ratio >= 8,
    )
    growth = plan(folder, 30_000, repeats=3).seconds / usual.seconds
    work = "Offline plan, 30,000 objects against 3,000"
    yield Result(work, f"{growth:.1f} times the time", "at most 12", growth <= 12)
    large = plan(folder, 50_000, repeats=1)
    measured = f"{large.peak_mb:.0f} MB, {large.seconds:.1f} s"
    yield Result(
        "Offline plan, 50,000 objects a side", measured, "under 1 GB", large.peak_mb < 1024
    )


if __name__ == "__main__":
    report(measure)
