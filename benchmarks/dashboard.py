"""A real `topoplan serve`: an upload against the command line, and two workers against one."""

import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks import bombs
from benchmarks.harness import TOPOPLAN, Result, report, run
from benchmarks.make_fleet import write_fleet
from benchmarks.offline import relabelled, write_manifests

OBJECTS = 3_000
CLUSTERS = 1_000
PAIRS = 5
QUICK_POLL_SECONDS = 0.05
# As the progress page does. Asking more often would take CPU from the workers.
PAGE_POLL_SECONDS = 0.7


def measure(folder: Path) -> Iterator[Result]:
    yield _upload_against_command_line(folder)
    yield from _heavy_neighbours(folder / "heavy")
    yield from _two_workers_against_one(folder)


def _upload_against_command_line(folder: Path) -> Result:
    current, desired = write_manifests(folder, OBJECTS)
    alone = run([TOPOPLAN, "plan", "-f", desired, "--current", current], exits=[1]).seconds
    with _serving(folder / "upload", workers=2) as client:
        sides = {"desired": [desired], "current": [current]}
        served = min(_time_to_page(client, QUICK_POLL_SECONDS, **sides) for _ in range(5))
    return Result(
        f"Upload to finished page, {OBJECTS:,} objects a side",
        f"{served:.2f} s, {served / alone:.2f} times the command line's {alone:.2f} s",
        "at most 2 times",
        served <= 2 * alone,
    )


def _heavy_neighbours(folder: Path) -> Iterator[Result]:
    """Time a one-object plan beside heavy work, and the export of a large plan."""
    old, _ = write_manifests(folder, OBJECTS)
    small = folder / "small.yaml"
    small.write_text(bombs.CONFIG_MAP)
    large = {"desired": [relabelled(old)], "base": [old]}
    with _serving(folder / "data", workers=2) as client, ThreadPoolExecutor() as pool:
        timed = partial(_time_to_page, client, QUICK_POLL_SECONDS)
        timed(desired=[small])
        planning, alone = timed(**large), timed(desired=[small])
        plan_id = client.get("/api/v1/plans").json()["items"][1]["id"]
        started = time.perf_counter()
        with client.stream("GET", f"/api/v1/plans/{plan_id}/export?format=html") as response:
            first, *_, last = (time.perf_counter() - started for _ in response.iter_raw())
        yield Result(
            f"HTML export of {OBJECTS:,} changes, against making their plan",
            f"{last / planning:.2f} times the time ({last:.1f} s; first byte after {first:.1f} s)",
            "under 1",
            last < planning,
        )
        for name, sides in (
            (f"two plans of {OBJECTS:,} changes", large),
            ("two slow Kustomize diamonds", {"desired": [bombs.diamonds(folder, levels=12)]}),
        ):
            heavy = [pool.submit(_time_to_page, client, PAGE_POLL_SECONDS, **sides) for _ in "ab"]
            time.sleep(1)
            beside, slow = timed(desired=[small]), min(one.result() for one in heavy)
            yield Result(
                f"A one-object plan submitted after {name}",
                f"{beside:.1f} s ({alone:.1f} s alone; they take {slow:.0f} s)",
                "finishes first",
                1 + beside < slow,
            )


def _two_workers_against_one(folder: Path) -> Iterator[Result]:
    """One and two take turns, so that a slow minute of the machine counts against both."""
    fleet = folder / "fleet"
    write_fleet(fleet, CLUSTERS)
    desired = sorted(fleet.glob("desired/*"))
    baselines = {
        "a base": {"base": sorted(fleet.glob("base/*"))},
        "a snapshot": {"current": [fleet / "current.yaml"]},
    }
    with _serving(folder / "one", workers=1) as one, _serving(folder / "two", workers=2) as two:
        for client in (one, two):
            _time_to_page(client, QUICK_POLL_SECONDS, desired=desired[:1])  # Until it is up.
        for name, sides in baselines.items():
            timed = partial(_time_to_page, pause=PAGE_POLL_SECONDS, desired=desired, **sides)
            pairs = [(timed(one), timed(two)) for _ in range(PAIRS)]
            ratios = sorted(alone / shared for alone, shared in pairs)
            alone, shared = map(median, zip(*pairs, strict=True))
            yield Result(
                f"A {CLUSTERS:,}-cluster plan on two workers against one, from {name}",
                f"{median(ratios):.2f} times as fast ({shared:.1f} s against {alone:.1f} s; "
                f"pairs from {ratios[0]:.2f} to {ratios[-1]:.2f})",
                "at least 1.5 times",
                median(ratios) >= 1.5,
            )


@contextmanager
def _serving(data_dir: Path, workers: int) -> Iterator[httpx.Client]:
    """A client that is signed in to both the pages and the API."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TOPOPLAN_")}
    environment |= {"TOPOPLAN_DATA_DIR": str(data_dir), "TOPOPLAN_WORKER_CONCURRENCY": str(workers)}
    create = [TOPOPLAN, "token", "create", "admin", "--role", "admin"]
    made = subprocess.run(create, env=environment, capture_output=True, text=True, check=True)
    serve = [TOPOPLAN, "serve", "--port", "0"]
    with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if line.startswith("http"))
            with httpx.Client(
                base_url=link.partition("/login")[0],
                headers={"Authorization": f"Bearer {made.stdout.strip()}"},
                timeout=60,
                trust_env=False,
            ) as client:
                client.post(link, headers={"X-CSRFToken": client.get(link).cookies["csrftoken"]})
                yield client
        finally:
            server.terminate()


def _time_to_page(client: httpx.Client, pause: float, **sides: list[Path]) -> float:
    files = [(side, (p.name, p.read_bytes())) for side, paths in sides.items() for p in paths]
    started = time.perf_counter()
    plan = client.post("/api/v1/plans", files=files).raise_for_status().json()
    while plan["status"] != "done":
        if plan["status"] == "failed":
            raise SystemExit(plan["error"])
        is_nearly_done = plan.get("progress", {}).get("stage") == "storing"
        time.sleep(QUICK_POLL_SECONDS if is_nearly_done else pause)
        plan = client.get(f"/api/v1/plans/{plan['id']}").json()
    client.get(plan["url"]).raise_for_status()
    return time.perf_counter() - started


if __name__ == "__main__":
    report(measure)
