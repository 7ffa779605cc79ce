"""`topoplan plan --live` against `kubectl diff --server-side`, on a real API server."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import orjson

from benchmarks.harness import TOPOPLAN, Result, race, report
from benchmarks.offline import write_manifests
from tests.support.kube import run_api_server
from tests.support.needs import program

OBJECTS = 1_000


def measure(folder: Path) -> Iterator[Result]:
    old, new = write_manifests(folder, OBJECTS)
    with run_api_server(folder) as server:
        server.kubectl("create", "namespace", "bench")
        server.kubectl("apply", "--server-side", "-f", old)
        cluster = ["--kubeconfig", server.kubeconfig(), "-f", new]
        plan = [TOPOPLAN, "plan", *cluster, "-o", "json"]
        _check(orjson.loads(subprocess.run(plan, stdout=subprocess.PIPE).stdout))
        diff = [program("kubectl"), "diff", "--server-side", "--cache-dir", folder, *cluster]
        ours, peer = race(plan, diff, exits=(1, 1))
    ratio = peer.seconds / ours.seconds
    yield Result(
        f"Live plan, {OBJECTS:,} objects, against `kubectl diff --server-side`",
        f"{ratio:.1f} times as fast ({ours.seconds:.1f} s against {peer.seconds:.1f} s; "
        f"{ours.cpu_seconds:.1f} s of CPU against {peer.cpu_seconds:.1f} s)",
        "2 times",
        ratio >= 2,
    )


def _check(plan: dict) -> None:
    """A time counts only if the server judged every object, and every change was found."""
    judged = sum(change["fidelity"] == "server" for change in plan["changes"])
    if (judged, plan["summary"]["update"]) != (OBJECTS, OBJECTS // 20):
        raise SystemExit(f"the plan is wrong: {judged} objects judged, {plan['summary']}")


if __name__ == "__main__":
    report(measure)
