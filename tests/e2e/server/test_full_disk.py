"""The database on a disk that really fills up, and is then cleared."""

from contextlib import ExitStack

import pytest

from tests.support.disk import small_disk
from tests.support.faults import assert_done_once, held, holdable_server
from tests.support.needs import wait_for
from tests.support.server import submit
from tests.support.stack import Postgres, Redis
from tests.support.uploads import config_maps


def on_sqlite(folder, enter):
    server = holdable_server(folder, DATABASE_URL="", REDIS_URL="")
    server.data_dir.mkdir()
    disk = enter(small_disk(server.data_dir, 16))
    server.command = [*disk.prefix, *server.command]
    return enter(server), disk


def on_postgres(folder, enter):
    postgres = Postgres()
    disk = enter(small_disk(postgres.folder, 128, postgres.user))
    postgres.data_dir = disk.path / "data"
    database, broker = enter(postgres).new_database(), enter(Redis()).new_database()
    return enter(holdable_server(folder, DATABASE_URL=database, REDIS_URL=broker)), disk


@pytest.mark.parametrize("start", [on_sqlite, on_postgres])
def test_a_full_disk_refuses_uploads_delays_plans_and_loses_nothing(start, tmp_path):
    with ExitStack() as running:
        server, disk = start(tmp_path, running.enter_context)
        api = running.enter_context(server.api("root", "admin"))
        browser = running.enter_context(server.signed_in("root"))
        with ExitStack() as outage:
            with held(server, api, objects=300) as (plan, _):
                outage.enter_context(disk.full())
                refusal = api.post("/plans", files={"desired": ("a.yaml", config_maps(20_000))})
                assert (refusal.status_code, "disk is full" in refusal.text) == (503, True)
                assert browser.get(f"{server.url}/plans/{plan}").status_code == 200
            wait_for(lambda: "lost the database" in server.log, "the plan to meet the full disk")
            assert api.get(f"/plans/{plan}").json()["status"] == "running"
        assert_done_once(api, plan)
        assert len(api.get(f"/plans/{plan}/changes?limit=1000").json()["items"]) == 300
        assert_done_once(api, submit(api, config_maps()))
        assert server.run("audit", "verify").returncode == 0
