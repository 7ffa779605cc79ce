"""`topoplan plan` on plain manifests, against PyYAML with DeepDiff, and at larger sizes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.harness import TOPOPLAN, Result, peak_mb_of_all, race, report, run

HERE = Path(__file__).parent


def write_manifests(folder: Path, objects: int) -> tuple[Path, Path]:
    """The old and the new file. One object in twenty differs."""
    run([sys.executable, HERE / "make_manifests.py", folder, str(objects), "bench"], repeats=1)
    return folder / "current.yaml", folder / "desired.yaml"


def plan(old: Path, new: Path) -> list[str | Path]:
    return [TOPOPLAN, "plan", "-f", new, "--base", old, "-o", "json"]


def relabelled(old: Path) -> Path:
    """Change a label on every object and pod template, as a chart upgrade does."""
    new = old.with_name("relabelled.yaml")
    new.write_text(re.sub(r"part-of: .*", r"\g<0>-v2", old.read_text()))
    return new


def all_edited(old: Path) -> Path:
    """Change a field outside the metadata of every object, for which there is no shortcut."""
    new = old.with_name("edited.yaml")
    text = old.read_text().replace(":1.4.2", ":1.5.0").replace("LOG_LEVEL: info", "LOG_LEVEL: warn")
    new.write_text(text.replace("targetPort: 8080", "targetPort: 8081"))
    return new


def reformatted(new: Path) -> Path:
    """Write the same objects with sorted keys and other quotes, so no document can be reused."""
    other = new.with_name("reformatted.yaml")
    documents = yaml.load_all(new.read_text(), yaml.CSafeLoader)
    other.write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper))
    return other


def against_peer(edit: str, old: Path, new: Path, target: int | None) -> Result:
    script = [sys.executable, HERE / "offline_peer.py", old, new]
    ours, peer = race(plan(old, new), script, (1, 0), times=5 if target else 1)
    ratio = peer.seconds / ours.seconds
    return Result(
        f"3,000 objects, {edit}, against PyYAML's C loader with DeepDiff",
        f"{ratio:.1f} times as fast ({ours.seconds:.2f} s against {peer.seconds:.2f} s; "
        f"{ours.cpu_seconds:.2f} s of CPU)",
        f"{target} times" if target else "none",
        ratio >= (target or 0),
    )


def measure(folder: Path) -> Iterator[Result]:
    old, new = write_manifests(folder, 3_000)
    yield against_peer("one in twenty edited", old, new, 10)
    yield against_peer("one in twenty edited, all reformatted", old, reformatted(new), None)
    yield against_peer("a label changed on all", old, relabelled(old), 4)
    yield against_peer("a setting changed in all", old, all_edited(old), None)
    old, _ = write_manifests(folder, 30_000)
    peak = peak_mb_of_all(plan(old, relabelled(old)))
    work = "30,000 objects, a label changed on all"
    yield Result(work, f"{peak:.0f} MB in all processes", "under 700 MB", peak < 700)
    few, many = (run(plan(*write_manifests(folder, n)), (1,)) for n in (3_000, 30_000))
    growth = many.seconds / few.seconds
    work = "30,000 objects against 3,000, one in twenty edited"
    yield Result(work, f"{growth:.1f} times the time", "at most 12", growth <= 12)
    peak = peak_mb_of_all(plan(*write_manifests(folder, 50_000)))
    work = "50,000 objects, one in twenty edited"
    yield Result(work, f"{peak:.0f} MB in all processes", "under 1 GB", peak < 1024)


if __name__ == "__main__":
    report(measure)
