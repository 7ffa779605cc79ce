"""Ways to catch a real server in the middle of its work, and to see what is left of it."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import wait_for
from tests.support.server import Server, finished, submit
from tests.support.uploads import config_maps


def holdable_server(folder, **variables):
    """Its leases are short, and `held` can stop its plans half-way."""
    server = Server(folder, **{"JOB_LEASE_SECONDS": 4, "SHUTDOWN_SECONDS": 2, **variables})
    server.environment["PYTHONPATH"] = str(Path(__file__).with_name("injected"))
    return server


@contextmanager
def held(server, api, objects=1):
    """Yields a plan's id, and the process that is making it, which waits until the block ends."""
    gate, processes = server.temp_dir / "hold", server.temp_dir / "held"
    shutil.rmtree(processes, ignore_errors=True)
    processes.mkdir()
    gate.touch()
    try:
        plan = submit(api, config_maps(objects, name="hold"))
        yield plan, int(wait_for(lambda: list(processes.iterdir()), "the plan to start")[0].name)
    finally:
        gate.unlink()


def assert_done_once(api, plan):
    assert finished(api, plan)["status"] == "done"
    log = api.get("/audit", params={"plan": plan, "limit": 1000}).json()["items"]
    assert [e["action"] for e in log if e["plan"] == str(plan)].count("plan.finished") == 1


def parents():
    """The parent of each live process."""
    listed = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, listed.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid):
    tree, found = parents(), {pid}
    while more := {child for child, parent in tree.items() if parent in found} - found:
        found |= more
    return found


def wait_for_running_jobs(pids):
    wait_for(lambda: parents().keys().isdisjoint(pids), "processes to end")
