"""One edit to a base that an ApplicationSet deploys to 100 clusters, and to 1,000."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, Run, report, run

URL = "https://git.example.com/platform/deploy.git"
APPLICATION_SET = f"""\
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: web, namespace: argocd}}
spec:
  goTemplate: true
  generators:
  - clusters: {{selector: {{matchLabels: {{tier: edge}}}}}}
  template:
    metadata: {{name: "web-{{{{.name}}}}"}}
    spec:
      project: default
      source:
        repoURL: {URL}
        path: web
        kustomize: {{commonAnnotations: {{cluster: "{{{{.name}}}}"}}}}
      destination: {{server: "{{{{.server}}}}", namespace: web}}
      syncPolicy: {{automated: {{prune: true}}}}
"""
SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: NAME
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, tier: edge}
stringData:
  name: NAME
  server: https://NAME.k8s.example
  config: '{"bearerToken": "made-up-token-of-NAME"}'
"""
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "registry.example.com/web:TAG"}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
"""


def plan_fleet(folder: Path, clusters: int) -> Run:
    """Each Application has its own Kustomize options, so no two share a build."""
    secrets = "---\n".join(SECRET.replace("NAME", f"edge-{n}") for n in range(clusters))
    for side, tag in (("base", "1.0"), ("desired", "1.1")):
        files = {
            "argocd/clusters.yaml": secrets,
            "argocd/web.yaml": APPLICATION_SET,
            "web/kustomization.yaml": "resources: [web.yaml]\n",
            "web/web.yaml": WEB.replace("TAG", tag),
        }
        for name, text in files.items():
            (folder / side / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / name).write_text(text)
    sides: list[str | Path] = ["-f", folder / "desired", "--base", folder / "base"]
    return run([TOPOPLAN, "plan", *sides, "--repo-url", URL], exits=(1,))


def measure(folder: Path) -> Iterator[Result]:
    small, large = (plan_fleet(folder / str(number), number) for number in (100, 1_000))
    growth = large.seconds / small.seconds
    yield Result(
        "Argo CD, one edit shared by 1,000 generated Applications against 100",
        f"{growth:.1f} times the time ({large.seconds:.1f} s, {large.peak_mb:.0f} MB)",
        "at most 12, under 1 GB",
        growth <= 12 and large.peak_mb < 1024,
    )


if __name__ == "__main__":
    report(measure)
