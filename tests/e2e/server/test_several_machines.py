"""The web server, workers and scheduler as separate commands, on real PostgreSQL and Redis."""

import json
import signal
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support.faults import assert_done_once, held, holdable_server
from tests.support.fleets import Fleet
from tests.support.needs import program, wait_for
from tests.support.server import Server, finished, submit
from tests.support.stack import Postgres, Redis
from tests.support.uploads import config_maps


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def redis():
    with Redis() as running:
        yield running


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, redis):
    site = holdable_server(
        tmp_path_factory.mktemp("machines"),
        DATABASE_URL=postgres.new_database(),
        REDIS_URL=redis.new_database(),
        LOG_FORMAT="json",
        PLAN_SHARDS=2,
    )
    assert "topoplan migrate" in site.run("worker").stderr
    assert site.run("migrate").returncode == 0
    with ExitStack() as running:
        for command in (["web", "--port", str(site.port)], ["worker"], ["scheduler"]):
            process = running.enter_context(site.spawn(*command))
            running.callback(process.terminate)
        wait_for(lambda: readiness(site) == 200, "the web server")
        yield site


@pytest.fixture
def api(site):
    with site.api("root", "admin") as client:
        yield client


def readiness(site):
    try:
        return httpx.get(f"{site.url}/healthz?ready", timeout=60, trust_env=False).status_code
    except httpx.TransportError:
        return None


def test_a_small_plan_passes_a_large_one_that_fills_its_workers(site, api):
    objects = "\n".join(map(json.dumps, Fleet(*(f"c{n}" for n in range(200))).objects()))
    hold = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hold-0"}}
    (site.temp_dir / "held").mkdir(exist_ok=True)
    (site.temp_dir / "hold").touch()
    large = submit(api, objects + json.dumps(hold))
    both = 'topoplan_jobs{kind="plans.planjob",queue="bulk",status="running"} 2.0'
    wait_for(lambda: both in api.get("/metrics").text, "both shards to run")
    assert_done_once(api, submit(api, config_maps()))
    (site.temp_dir / "hold").unlink()
    assert_done_once(api, large)
    clusters = api.get(f"/plans/{large}/changes?kind=KubeadmControlPlane&limit=1000").json()
    assert len(clusters["items"]) == 200


def test_plans_accepted_while_redis_is_down_finish_after_it_restarts(api, redis):
    redis.stop()
    try:
        plan = submit(api, config_maps())
    finally:
        redis.start()
    assert_done_once(api, plan)


def test_an_upload_waits_only_once_for_a_stalled_redis(site, api, redis):
    api.headers["X-Request-ID"] = "stalled"
    redis.process.send_signal(signal.SIGSTOP)
    try:
        plan = submit(api, config_maps())
    finally:
        redis.process.send_signal(signal.SIGCONT)
    lines = [line for line in site.log.splitlines() if '"stalled"' in line and "raised" in line]
    assert ["StalledError" in line for line in lines[1:]] == [True, True]
    assert_done_once(api, plan)


def test_a_running_plan_survives_a_database_crash(site, api, postgres):
    with held(site, api) as (plan, _):
        postgres.stop()
        try:
            assert readiness(site) == 503
            assert api.get("/plans").json()["status"] == 503
        finally:
            postgres.start()
    wait_for(lambda: api.get("/plans").is_success, "the database")
    assert_done_once(api, plan)


def test_logs_are_json_and_follow_a_request_into_the_worker(site, api):
    api.headers["X-Request-ID"] = "trace-me"
    submit(api, config_maps())

    def traced():
        lines = [json.loads(line) for line in site.log.split("\n")[:-1] if "trace-me" in line]
        return {line.get("job") or line.get("route") for line in lines}

    wait_for(lambda: traced() == {"/api/v1/plans", "plans.PlanJob"}, "both log lines")


def test_a_backup_restores_into_another_database(site, api, postgres, tmp_path):
    plan = finished(api, submit(api, config_maps()))
    copy = Server(tmp_path, DATABASE_URL=postgres.new_database())
    for machine in (site, copy):
        machine.environment["PATH"] = str(Path(program("pg_dump")).parent)
    assert site.run("backup", "create", tmp_path / "backup").returncode == 0
    assert "not empty" in site.run("backup", "restore", tmp_path / "backup").stderr
    assert copy.run("backup", "restore", tmp_path / "backup").returncode == 0
    assert copy.run("audit", "verify").returncode == 0
    with psycopg.connect(copy.environment["TOPOPLAN_DATABASE_URL"]) as database:
        digests = database.execute("SELECT digest FROM plans_plan").fetchall()
    assert (plan["digest"],) in digests
