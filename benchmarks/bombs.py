"""Small inputs that ask for a huge amount of work. Each must get a plan or a refusal quickly."""

import json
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


def diamonds(folder: Path, levels: int = 19) -> Path:
    files = {"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": CONFIG_MAP}
    for level in range(1, levels + 1):
        files[f"{level}/kustomization.yaml"] = f"resources: [../a{level}, ../b{level}]"
        for side in "ab":
            text = f"resources: [../{level - 1}]\nnamePrefix: {side}"
            files[f"{side}{level}/kustomization.yaml"] = text
    path = folder / "diamonds.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def flux_fan_out(folder: Path) -> Path:
    """Write Kustomizations that each lead to 200 more, with new names, without end."""

    def pointer(name: str, path: str) -> str:
        source = "{kind: GitRepository, name: flux-system}"
        return (
            "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
            f'metadata: {{name: "{name}", namespace: flux-system}}\n'
            f"spec: {{interval: 1m, prune: true, path: {path}, sourceRef: {source},\n"
            f'  postBuild: {{substitute: {{N: "{name}"}}}}}}\n'
        )

    top = folder / "flux"
    (top / "more").mkdir(parents=True)
    (top / "start.yaml").write_text(pointer("k", "more"))
    (top / "more/all.yaml").write_text("".join(pointer(f"${{N}}-{n}", "more") for n in range(200)))
    return top


def argo_cd_fan_out(folder: Path) -> Path:
    """Write an ApplicationSet whose matrix has a million combinations."""
    lists = [{"list": {"elements": [{key: str(n)} for n in range(1000)]}} for key in "ab"]
    source = {"repoURL": "https://git.example.com/deploy.git", "path": "web"}
    destination = {"server": "https://kubernetes.default.svc", "namespace": "web"}
    template = {
        "metadata": {"name": "web-{{a}}-{{b}}"},
        "spec": {"project": "default", "source": source, "destination": destination},
    }
    body = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web", "namespace": "argocd"},
        "spec": {"generators": [{"matrix": {"generators": lists}}], "template": template},
    }
    path = folder / "matrix.json"
    path.write_text(json.dumps(body))
    return path


def measure(folder: Path) -> Iterator[Result]:
    for work, make in (
        ("A 460 KB zip of blank lines", blank_lines),
        ("YAML aliases, nine to a level", aliases),
        ("A tower of 19 Kustomize diamonds", diamonds),
        ("Flux Kustomizations that each make 200 more", flux_fan_out),
        ("An ApplicationSet of a million combinations", argo_cd_fan_out),
    ):
        done = run([TOPOPLAN, "plan", "-f", make(folder)], (2, 3), repeats=1)
        measured = f"answered in {done.seconds:.1f} s, {done.peak_mb:.0f} MB"
        yield Result(work, measured, "5 s and 500 MB", done.seconds < 5 and done.peak_mb < 500)


if __name__ == "__main__":
    report(measure)
