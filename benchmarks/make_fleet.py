"""Writes a fleet and one edit to its class: `python -m benchmarks.make_fleet FOLDER CLUSTERS`.

The class is the demo's. Each Cluster has a control plane and three worker groups, which makes
twelve generated objects, and the edit rolls every other Cluster.
"""

import shutil
import sys
from pathlib import Path

import yaml

from tests.support.fleets import converged

DEMO = Path(__file__).parents[1] / "dashboard" / "demo" / "examples" / "10-cluster-api"
GROUPS = {"web": "general", "batch": "general", "training": "gpu"}


def cluster(number: int) -> dict[str, object]:
    workers = [{"name": name, "class": kind, "replicas": 5} for name, kind in GROUPS.items()]
    variables = {"region": ("eu-west-1", "us-east-1")[number % 2], "maxPods": 50 + number % 200}
    topology = {
        "classRef": {"name": "standard", "namespace": "platform"},
        "version": "v1.33.5",
        "controlPlane": {"replicas": 3},
        "workers": {"machineDeployments": workers},
        "variables": [{"name": name, "value": value} for name, value in variables.items()],
    }
    return {
        "apiVersion": "cluster.x-k8s.io/v1beta2",
        "kind": "Cluster",
        "metadata": {"name": f"site-{number}", "namespace": f"team-{number % 20}"},
        "spec": {"topology": topology},
    }


def write_fleet(folder: Path, clusters: int) -> None:
    manifests = yaml.dump_all(map(cluster, range(clusters)), Dumper=yaml.CSafeDumper)
    for side in ("base", "desired"):
        shutil.copytree(DEMO / side, folder / side, dirs_exist_ok=True)
        (folder / side / "clusters.yaml").write_text(manifests)
    files = sorted((folder / "base").iterdir())
    inputs = [body for file in files for body in yaml.load_all(file.read_text(), yaml.CSafeLoader)]
    snapshot = yaml.dump_all(converged(inputs), Dumper=yaml.CSafeDumper)
    (folder / "current.yaml").write_text(snapshot)


if __name__ == "__main__":
    write_fleet(Path(sys.argv[1]), int(sys.argv[2]))
