"""A real `topoplan serve` under faults. Every accepted plan ends once."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from celery import Celery

from tests.support.faults import (
    assert_done_once,
    descendants,
    held,
    holdable_server,
    parents,
    wait_for_running_jobs,
)
from tests.support.loopback import kubeconfig_text, serving, status
from tests.support.needs import wait_for
from tests.support.server import finished, submit
from tests.support.uploads import config_maps


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with holdable_server(folder, JOB_MEMORY_MB=600, CLUSTER_TIMEOUT=3) as running:
        yield running


@pytest.fixture
def api(server):
    with server.api("root", "admin") as client:
        yield client


def flush_broker(server):
    if url := server.environment.get("TOPOPLAN_REDIS_URL"):
        redis.from_url(url).flushdb()
    else:
        (server.data_dir / "broker.sqlite3").unlink()


@pytest.mark.parametrize("generations", [0, 1, 2], ids=["job", "pool process", "whole worker"])
def test_a_plan_survives_the_death_of_its_worker(server, api, generations):
    with held(server, api) as (plan, job):
        victim = job
        for _ in range(generations):
            victim = parents()[victim]
        assert victim in descendants(server.process.pid)
        os.kill(victim, signal.SIGKILL)
        wait_for_running_jobs({job})
    assert_done_once(api, plan)


def test_killing_the_server_leaves_no_orphans_and_loses_no_plan(server, api):
    with held(server, api) as (running, _):
        waiting = [submit(api, config_maps(name="hold")) for _ in range(3)]
        family = descendants(server.process.pid)
        server.process.kill()
        server.process.wait()
        wait_for_running_jobs(family)
    flush_broker(server)
    server.start()
    for plan in (running, *waiting):
        assert_done_once(api, plan)


def test_plans_finish_after_the_broker_is_wiped_under_a_running_server(server, api):
    assert_done_once(api, submit(api, config_maps()))
    flush_broker(server)
    assert_done_once(api, submit(api, config_maps()))


def test_duplicate_messages_start_a_job_once(server, api):
    sqlite = f"sqla+sqlite:///{server.data_dir}/broker.sqlite3"
    broker = Celery(
        broker=server.environment.get("TOPOPLAN_REDIS_URL", sqlite), set_as_current=False
    )
    with broker, held(server, api) as (plan, job):
        for number in 2 * [*range(1, plan + 1)]:  # Each plan so far has had one job.
            broker.send_task("topoplan.run_job", ("plans.PlanJob", str(number)), queue="default")
        assert_done_once(api, submit(api, config_maps()))  # It was queued behind them.
        assert [path.name for path in (server.temp_dir / "held").iterdir()] == [str(job)]
    assert_done_once(api, plan)


def test_cancelling_ends_the_process(server, api):
    with held(server, api) as (plan, job):
        assert api.post(f"/plans/{plan}/cancel").json()["status"] == "failed"
        wait_for_running_jobs({job})


def test_a_job_past_its_memory_fails_with_the_cause(api):
    assert "TOPOPLAN_JOB_MEMORY_MB" in finished(api, submit(api, config_maps(name="hog")))["error"]


def test_a_cluster_that_only_answers_429_fails_the_plan_with_the_cause(api):
    with serving(lambda _: status(429, "slow down", Retry_After="0")) as url:
        kubeconfig = kubeconfig_text({"server": url}, {"token": "t"})
        assert api.post("/targets", json={"name": "busy", "kubeconfig": kubeconfig}).is_success
        assert "429" in finished(api, submit(api, config_maps(), target="busy"))["error"]


def test_a_cluster_that_stalls_fails_the_plan_with_the_cause(api):
    released = threading.Event()
    with serving(lambda _: released.wait(120) and None) as url:
        kubeconfig = kubeconfig_text({"server": url}, {"token": "t"})
        assert api.post("/targets", json={"name": "slow", "kubeconfig": kubeconfig}).is_success
        error = finished(api, submit(api, config_maps(), target="slow"))["error"]
        released.set()
    assert "3 seconds" in error


def test_fifty_clients_at_once_see_no_server_error(server, api):
    def client(number):
        # A shared client may close a spare connection just as another thread takes it.
        with server.api("root", "admin") as own:
            plan = submit(own, config_maps(2, str(number)))
            paths = ("/plans?limit=5", f"/plans/{plan}")
            return plan, [own.get(path).status_code for path in paths]

    with ThreadPoolExecutor(50) as pool:
        results = list(pool.map(client, range(50)))
    assert {code for _, codes in results for code in codes} == {200}
    for plan, _ in reversed(results):
        assert_done_once(api, plan)


def test_sigterm_lets_a_running_plan_finish(server, api):
    with held(server, api) as (plan, job):
        earlier = len(server.log)
        os.kill(parents()[parents()[job]], signal.SIGTERM)
        wait_for(lambda: "Warm shutdown" in server.log[earlier:], "the worker to notice")
    assert_done_once(api, plan)
    assert "ran out" not in server.log[earlier:]


def test_sigterm_stops_everything_even_a_busy_worker(server, api):
    with held(server, api):
        family = descendants(server.process.pid)
        server.stop()
        assert server.process.returncode == 0
        wait_for_running_jobs(family)
    server.start()
