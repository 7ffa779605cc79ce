"""`topoplan plan` on plain manifests, against PyYAML with DeepDiff, and at larger sizes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, race, report, run

HERE = Path(__file__).parent


def write_manifests(folder: Path, objects: int) -> tuple[Path, Path]:
    """The old and the new file. One object in twenty differs."""
    run([sys.executable, HERE / "make_manifests.py", folder, str(objects), "bench"], repeats=1)
    return folder / "current.yaml", folder / "desired.yaml"


def plan(old: Path, new: Path) -> list[str | Path]:
    return [TOPOPLAN, "plan", "-f", new, "--base", old, "-o", "json"]


def measure(folder: Path) -> Iterator[Result]:
    files = write_manifests(folder, 3_000)
    usual, peer = race(plan(*files), [sys.executable, HERE / "offline_peer.py", *files], (1, 0))
    ratio = peer.seconds / usual.seconds
    yield Result(
        "Offline plan, 3,000 objects a side, against PyYAML's C loader with DeepDiff",
        f"{ratio:.1f} times as fast ({usual.seconds:.2f} s against {peer.seconds:.2f} s)",
        "8 times; aim 15",
        ratio >= 8,
    )
    few, many = (run(plan(*write_manifests(folder, n)), (1,)) for n in (3_000, 30_000))
    growth = many.seconds / few.seconds
    work = "Offline plan, 30,000 objects against 3,000"
    yield Result(work, f"{growth:.1f} times the time", "at most 12", growth <= 12)
    large = run(plan(*write_manifests(folder, 50_000)), (1,), repeats=1)
    measured = f"{large.peak_mb:.0f} MB, {large.seconds:.1f} s"
    yield Result(
        "Offline plan, 50,000 objects a side", measured, "under 1 GB", large.peak_mb < 1024
    )


if __name__ == "__main__":
    report(measure)
