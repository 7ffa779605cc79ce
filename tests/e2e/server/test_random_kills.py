"""Sharded plans on a real server whose processes are killed at seeded moments."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

from tests.support import compositions as xp
from tests.support.faults import assert_done_once, descendants, parents
from tests.support.fleets import Fleet
from tests.support.leaks import leaked
from tests.support.objects import config_map, secret
from tests.support.server import Server, submit

IN_A_FILE, COMPOSED = "f1le-Sw0rdfish", "c0mposed-Sw0rdfish"


def fleet_sides(clusters):
    """The first shard learns a secret that the last Cluster copies."""
    fleet = Fleet(*(f"c{n:03}" for n in range(clusters)))
    fleet.define("motd", type="string")
    fleet.patch("motd", 'name: motd\nvalue: "{{ .motd | default "hi" }}"')
    base = [secret(word=IN_A_FILE), *fleet.objects()]
    fleet.swap_worker_image("os:2")
    fleet.set(f"c{clusters - 1:03}", motd=f"hello {IN_A_FILE}")
    return [secret(word=IN_A_FILE), config_map(note=IN_A_FILE), *fleet.objects()], base


def composite_sides(composites):
    """Only the first composite's Secret shows that the last one's note is a secret."""
    template = """\
{{- with .observed.composite.resource.spec.word }}
apiVersion: v1
kind: Secret
metadata:
  namespace: default
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: login}
stringData: {word: "{{ . }}"}
{{- end }}
"""
    stores = [xp.composite(f"s{n:03}", note="none") for n in range(composites)]
    stores[0]["spec"]["word"] = COMPOSED
    stores[-1]["spec"]["note"] = f"hello {COMPOSED}"

    def side(region):
        bucket = xp.resource("bucket", xp.patch("spec.note", "note"), region=region)
        return [xp.xrd(), xp.composition(xp.patching(bucket), xp.templating(template)), *stores]

    return side("north"), side("south")


def planned_by_the_cli(server, folder, sides):
    for name, text in zip(("desired.yaml", "base.yaml"), sides, strict=True):
        (folder / name).write_text(text)
    done = server.run("plan", "-f", "desired.yaml", "--base", "base.yaml", "-o", "json", cwd=folder)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def is_side_process(pid):
    """A side process is as deep as a job, but its parent is the web server."""
    listed = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True)
    return b"side_process" in listed.stdout or not listed.stdout


def kill_a_job(root, rng):
    """Or its pool process, or its whole worker. False if no job is running."""
    tree = parents()

    def ancestry(pid):
        return [] if pid in (root, None) else [pid, *ancestry(tree.get(pid))]

    jobs = [line for pid in sorted(descendants(root)) if len(line := ancestry(pid)) == 3]
    jobs = [line for line in jobs if not is_side_process(line[0])]
    if not jobs:
        return False
    with suppress(ProcessLookupError):
        os.kill(rng.choices(rng.choice(jobs), weights=(4, 1, 1))[0], signal.SIGKILL)
    return True


def kill_while_planning(api, plans, roots, rng):
    """Returns the stage that each kill was aimed at."""
    # No more than four: a job fails for good when its fifth attempt dies.
    stages = ["storing", "storing", "comparing", "reading"]
    hit = []
    while stages:
        now = {api.get(f"/plans/{plan}").json()["progress"]["stage"] for plan in plans}
        if now == {"finished"}:
            break
        if stage := next((stage for stage in stages if stage in now), None):
            time.sleep(rng.uniform(0, 0.4))
            if kill_a_job(rng.choice(roots), rng):
                stages.remove(stage)
                hit.append(stage)
        time.sleep(0.05)
    return hit


def assert_whole(api, plan, expected):
    assert_done_once(api, plan)
    exported = api.get(f"/plans/{plan}/export")
    assert exported.json() == expected
    assert not leaked([IN_A_FILE, COMPOSED], exported.text)
    rows, url = [], f"/plans/{plan}/changes?limit=1000"
    while url:
        page = api.get(url).json()
        rows, url = rows + page["items"], page["next"]
    assert rows == expected["changes"]


def as_texts(sides):
    return ["\n".join(map(json.dumps, side)) for side in sides]


def test_killed_shards_still_give_the_plan_that_the_cli_makes(tmp_path):
    inputs = [as_texts(fleet_sides(200)), as_texts(composite_sides(200))]
    server = Server(tmp_path, JOB_LEASE_SECONDS=4, SHUTDOWN_SECONDS=2, WORKER_CONCURRENCY=4)
    expected = [planned_by_the_cli(server, tmp_path, sides) for sides in inputs]
    with server, server.api("root", "admin") as api:
        plans = [submit(api, *sides) for sides in inputs]
        assert kill_while_planning(api, plans, [server.process.pid], random.Random(1))
        for plan, document in zip(plans, expected, strict=True):
            assert_whole(api, plan, document)
