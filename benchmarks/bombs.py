"""Small inputs that ask for a huge amount of work. Each must get a plan or a refusal quickly."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, report, run

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"


def blank_lines(folder: Path) -> Path:
    path = folder / "blank.zip"
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
    with archive, archive.open("a.yaml", "w") as member:
        member.write(CONFIG_MAP.encode())
        for _ in range(460):
            member.write(b"\n" * 2**20)
    return path


def aliases(folder: Path) -> Path:
    path = folder / "aliases.yaml"
    levels = (f"  a{n + 1}: &a{n + 1} [{','.join([f'*a{n}'] * 9)}]\n" for n in range(6))
    head = "apiVersion: example.org/v1\nkind: A\nmetadata: {name: a}\nspec:\n  a0: &a0 [x]\n"
    path.write_text(head + "".join(levels))
    return path


def diamonds(folder: Path) -> Path:
    files = {"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": CONFIG_MAP}
    for level in range(1, 20):
        files[f"{level}/kustomization.yaml"] = f"resources: [../a{level}, ../b{level}]"
        for side in "ab":
            text = f"resources: [../{level - 1}]\nnamePrefix: {side}"
            files[f"{side}{level}/kustomization.yaml"] = text
    path = folder / "diamonds.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def measure(folder: Path) -> Iterator[Result]:
    for work, make in (
        ("A 460 KB zip of blank lines", blank_lines),
        ("YAML aliases, nine to a level", aliases),
        ("A tower of 19 Kustomize diamonds", diamonds),
    ):
        done = run([TOPOPLAN, "plan", "-f", make(folder)], (2,), repeats=1)
        measured = f"refused in {done.seconds:.1f} s, {done.peak_mb:.0f} MB"
        yield Result(work, measured, "5 s and 500 MB", done.seconds < 5 and done.peak_mb < 500)


if __name__ == "__main__":
    report(measure)
