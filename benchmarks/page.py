"""The first page of a huge plan against that of a small one, and a huge diff in Chromium."""

import json
import os
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Result, in_own_process, report

SMALL, LARGE = 50, 50_000
FEW_PLANS, MANY_PLANS = 300, 5_000
CRD_LINES = 20_000
# Beyond this, a pause after a click is felt.
LONGEST_PAUSE_MS = 200
WATCH_PAUSES = """window.pauses = [0];
new PerformanceObserver((list) => pauses.push(...list.getEntries().map((task) => task.duration)))
  .observe({ type: "longtask" })"""


def config_maps(number: int, version: str) -> list[dict[str, Any]]:
    """Every one changes in its own way, so that none is folded away as a repeat."""
    return [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": f"app-{n}", "namespace": f"team-{n % 40}"},
            "data": {"level": "info", "release": f"{version}.{n}", "region": "eu"},
        }
        for n in range(number)
    ]


def large_crd(limit: int) -> list[dict[str, Any]]:
    """Each field takes four lines, and one of them holds `limit`."""
    field = {"type": "string", "description": "What this field is for.", "maxLength": limit}
    fields = {f"field{n}": field for n in range(CRD_LINES // 4)}
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    identity = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return [identity | {"metadata": {"name": "widgets.example.com"}, "spec": spec}]


class Site:
    """The dashboard in this process, with one user signed in."""

    def __init__(self, folder: Path) -> None:
        os.environ.update(TOPOPLAN_DATA_DIR=str(folder), TOPOPLAN_LOG_LEVEL="warning")
        from dashboard.cli.site import open_site

        open_site()
        from django.test import Client

        from dashboard.accounts.models import Role
        from dashboard.accounts.users import ensure_user

        self.user = ensure_user("reviewer", Role.APPROVER)
        self.client = Client(headers={"Host": "127.0.0.1"})
        self.client.force_login(self.user)

    def plan(self, desired: list[dict[str, Any]], base: list[dict[str, Any]]) -> str:
        """The path of a finished plan's page."""
        from dashboard.plans.requests import PlanRequest
        from dashboard.plans.services import submit
        from tests.support.jobs import run_jobs

        sides = ([("objects.json", json.dumps(side).encode())] for side in (desired, base))
        plan = submit(self.user, PlanRequest(*sides))
        run_jobs()
        plan.refresh_from_db()
        assert plan.status == "done", plan.error
        return plan.get_absolute_url()

    def visit(self, path: str) -> tuple[float, int, int]:
        """Seconds, queries and bytes."""
        from django.db import connection

        queries = []
        with connection.execute_wrapper(lambda run, *query: queries.append(query) or run(*query)):
            started = time.perf_counter()
            response = self.client.get(path)
            seconds = time.perf_counter() - started
        assert response.status_code == 200
        return seconds, len(queries), len(response.content)


def first_pages(site: Site) -> Iterator[Result]:
    paths = [site.plan(config_maps(n, "2"), config_maps(n, "1")) for n in (SMALL, LARGE)]
    rounds = [[site.visit(path) for path in paths] for _ in range(25)]
    small, large = (statistics.median(visits[n][0] for visits in rounds) for n in (0, 1))
    (_, small_queries, _), (_, queries, size) = rounds[-1]
    work = f"First page of a plan, {LARGE:,} changes"
    yield Result(
        f"{work} against {SMALL}",
        f"{large / small:.2f} times the time ({large * 1000:.0f} ms against {small * 1000:.0f} ms)",
        "at most 2",
        large <= 2 * small,
    )
    measured = f"{queries} queries against {small_queries}"
    yield Result(f"{work} against {SMALL}", measured, "the same", queries == small_queries)
    yield Result(work, f"{size / 1000:.0f} KB of HTML", "under 200 KB", size < 200_000)


def inbox(site: Site) -> Result:
    from dashboard.accounts.models import Role
    from dashboard.accounts.users import ensure_user
    from dashboard.plans.models import Plan
    from tests.support.stored_plans import copy_plan

    site.plan(config_maps(1, "2"), config_maps(1, "1"))
    Plan.objects.update(author=ensure_user("author", Role.PLANNER))  # So that they await the user.
    counts = []
    for total in (FEW_PLANS, MANY_PLANS):
        copy_plan(Plan.objects.latest("pk"), total - Plan.objects.count())
        counts.append(site.visit("/reviews")[1])
    work = f"The inbox at {MANY_PLANS:,} plans against {FEW_PLANS}"
    measured = f"{counts[1]} queries against {counts[0]}"
    return Result(work, measured, "the same", counts[0] == counts[1])


def huge_diff(site: Site, chromium: str) -> Result:
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from playwright.sync_api import sync_playwright

    path = site.plan(large_crd(512), large_crd(256))
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(get_wsgi_application())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    cookies = [{"name": k, "value": v.value, "url": url} for k, v in site.client.cookies.items()]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.context.add_cookies(cookies)
        page.add_init_script(WATCH_PAUSES)
        page.goto(url + path)
        page.click(".change > summary")
        for _ in range(5):
            button = page.wait_for_selector(".diff .more")
            button.click()
            button.wait_for_element_state("hidden")  # The next page replaces the button.
        page.wait_for_timeout(500)  # A pause is reported after it ends.
        pause = max(page.evaluate("pauses"))
    server.shutdown()
    return Result(
        f"Chromium opening and paging a {CRD_LINES:,}-line CRD diff",
        f"longest pause {pause:.0f} ms" if pause else "no pause over 50 ms",
        f"under {LONGEST_PAUSE_MS} ms",
        pause < LONGEST_PAUSE_MS,
    )


def measure_here(folder: Path) -> list[Result]:
    site, chromium = Site(folder), shutil.which("chromium")
    return [*first_pages(site), *([huge_diff(site, chromium)] if chromium else []), inbox(site)]


def measure(folder: Path) -> list[Result]:
    """In a process of its own, since Django can be set up only once."""
    return in_own_process(measure_here, folder)


if __name__ == "__main__":
    report(measure)
