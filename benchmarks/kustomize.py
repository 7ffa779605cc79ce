"""`topoplan render` on a base and overlay, against `kustomize build`, and at ten times the size."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, race, report, run

HERE = Path(__file__).parent


def write_overlay(folder: Path, objects: int) -> Path:
    run([sys.executable, HERE / "make_overlay.py", folder / str(objects), str(objects)], repeats=1)
    return folder / str(objects) / "overlay"


def measure(folder: Path) -> Iterator[Result]:
    search = os.pathsep.join([str(HERE.parent / ".tools" / "bin"), os.environ.get("PATH", "")])
    kustomize = shutil.which("kustomize", path=search)
    if kustomize is None:
        raise SystemExit("kustomize is not installed")
    overlay = write_overlay(folder, 1_000)
    render = [TOPOPLAN, "render", "-f", overlay]
    usual, peer = race(render, [kustomize, "build", overlay])
    ratio = peer.seconds / usual.seconds
    yield Result(
        "Kustomize build, 1,000 objects, against `kustomize build`",
        f"{ratio:.1f} times as fast ({usual.seconds:.2f} s against {peer.seconds:.2f} s)",
        "8 times",
        ratio >= 8,
    )
    large = run([TOPOPLAN, "render", "-f", write_overlay(folder, 10_000)])
    growth = large.seconds / run(render).seconds
    yield Result(
        "Kustomize build, 10,000 objects against 1,000",
        f"{growth:.1f} times the time ({large.seconds:.1f} s, {large.peak_mb:.0f} MB)",
        "at most 12",
        growth <= 12,
    )


if __name__ == "__main__":
    report(measure)
