"""Saves a small site made by this version, which every later version must open.

Run `python -m tests.support.freeze` for a release. Its keys guard nothing else.
"""

import json
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.loopback import kubeconfig_text
from tests.support.needs import REPOSITORY
from tests.support.server import Server, finished, submit
from tests.support.uploads import config_maps, tar_gz

RELEASED = REPOSITORY / "tests/e2e/server/released"
ON_SQLITE = {"DATABASE_URL": "", "REDIS_URL": ""}


def flux_repository(side):
    top = REPOSITORY / "dashboard/demo/examples/70-flux" / side
    files = (path for path in sorted(top.rglob("*")) if path.is_file())
    return tar_gz({path.relative_to(top).as_posix(): path.read_text() for path in files})


def fill(api, server):
    """Adds to the demo's plans, and returns the routes whose answers must last."""
    kubeconfig = kubeconfig_text({"server": "https://cluster.invalid"}, {"token": "unused"})
    for target in (
        {"name": "live", "kubeconfig": kubeconfig},
        {"name": "saved", "snapshot": config_maps(2, "old")},
        {
            "name": "gitops",
            "rules": "- {name: deletions, when: 'change.action == \"delete\"', action: warn}",
        },
    ):
        api.post("/targets", json=target).raise_for_status()
    with server.api("author", "planner") as author:
        plan = finished(author, submit(author, config_maps(2), target="saved"))
        sides = {side: (f"{side}.tgz", flux_repository(side)) for side in ("desired", "base")}
        sent = author.post("/plans", files=sides, data={"target": "gitops", "all_roots": True})
        followed = finished(author, sent.raise_for_status().json()["id"])
    route = f"/plans/{plan['id']}"
    api.post(f"{route}/comments", json={"text": "Checked."}).raise_for_status()
    for one in (plan, followed):
        decision = {"decision": "approve", "digest": one["digest"]}
        api.post(f"/plans/{one['id']}/reviews", json=decision).raise_for_status()
    plans = [finished(api, plan["id"]) for plan in api.get("/plans").json()["items"]]
    exports = [f"/plans/{plan['id']}/export?format=json" for plan in plans]
    return [*exports, f"{route}/comments", f"{route}/reviews", "/targets"]


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def freeze(folder):
    with Server(folder, "--demo", **ON_SQLITE) as server, server.api("keeper", "admin") as api:
        answers = {route: api.get(route).raise_for_status().json() for route in fill(api, server)}
        assert server.run("backup", "create", folder / "backup").returncode == 0
    (folder / "backup/answers.json").write_text(json.dumps(answers))
    (folder / "backup/approved-flux.tgz").write_bytes(flux_repository("desired"))
    with tarfile.open(RELEASED / f"{version('topoplan')}.tar.xz", "x:xz") as archive:
        archive.add(folder / "backup", "backup", filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))
