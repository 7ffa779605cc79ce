"""Backups, key rotation and limits, on one machine."""

import subprocess
import sys

import pytest

from tests.support.faults import assert_done_once, held, holdable_server
from tests.support.needs import REPOSITORY
from tests.support.server import Server, finished, submit
from tests.support.uploads import config_maps

ON_SQLITE = {"DATABASE_URL": "", "REDIS_URL": ""}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with holdable_server(tmp_path_factory.mktemp("operations"), **ON_SQLITE) as running:
        yield running


@pytest.fixture
def api(server):
    with server.api("root", "admin") as client:
        yield client


def test_a_backup_taken_mid_plan_finishes_elsewhere_under_a_new_key(server, api, tmp_path):
    with held(server, api) as (plan, _):
        assert server.run("backup", "create", tmp_path / "backup").returncode == 0
    copy = holdable_server(tmp_path, **ON_SQLITE)
    for command in (
        ["backup", "restore", tmp_path / "backup"],
        ["keys", "add"],
        ["keys", "rotate"],
    ):
        done = copy.run(*command)
        assert done.returncode == 0, done.stderr
    key_file = copy.data_dir / "keys/encryption_key"
    newest, _ = key_file.read_text().split()
    key_file.write_text(newest)
    copy.token = server.token
    with copy, copy.api("root", "admin") as restored:
        assert_done_once(restored, plan)
        assert finished(restored, plan)["digest"] == finished(api, plan)["digest"]
        assert copy.run("audit", "verify").returncode == 0


def test_the_digest_key_changes_under_a_running_server(server, api):
    before = finished(api, submit(api, config_maps()))
    assert server.run("keys", "add", "--digest").returncode == 0
    server.stop()
    server.start()
    assert "Changed the digest key" in server.run("keys", "rotate").stdout
    key_file = server.data_dir / "keys/digest_key"
    key_file.write_text(key_file.read_text().split()[0])
    assert finished(api, submit(api, config_maps()))["digest"] != before["digest"]
    assert finished(api, before["id"]) == before
    assert server.run("audit", "verify").returncode == 0


def test_a_job_past_its_time_fails_with_the_cause(tmp_path):
    with holdable_server(tmp_path, JOB_SECONDS=1) as server, server.api() as api:
        (server.temp_dir / "held").mkdir()
        (server.temp_dir / "hold").touch()
        plan = submit(api, config_maps(name="hold"))
        assert "TOPOPLAN_JOB_SECONDS" in finished(api, plan)["error"]


def test_a_bad_setting_stops_start_up_in_one_line(tmp_path):
    done = Server(tmp_path, JOB_SECONDS="soon", **ON_SQLITE).run("serve", "--port", 0)
    assert done.returncode == 2
    assert done.stderr.startswith("topoplan: TOPOPLAN_JOB_SECONDS must be")


def test_a_misspelt_queue_is_refused(server):
    assert "The queues are default, bulk" in server.run("worker", "--queue", "blk").stderr


def test_djangos_deployment_check_is_clean(tmp_path):
    site = Server(tmp_path, PUBLIC_URL="https://topoplan.example.com", **ON_SQLITE)
    site.environment.pop("DJANGO_SETTINGS_MODULE", None)
    check = [sys.executable, REPOSITORY / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    done = subprocess.run(check, env=site.environment, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr
