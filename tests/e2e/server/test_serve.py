"""`topoplan serve --demo` and the commands that talk to it."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.needs import REPOSITORY, wait_for
from tests.support.server import Server, finished, look_at_files
from tests.support.uploads import config_maps

EXAMPLES = sorted((REPOSITORY / "dashboard/demo/examples").glob("*/title.txt"))
SECRET = "planted-0f9c2e71-hunter2"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), "--demo", LOG_LEVEL="debug") as running:
        yield running


@pytest.fixture
def api(server):
    with server.api() as client:
        yield client


@pytest.fixture
def repository(tmp_path):
    """Its overlay's base lies outside the overlay, and its last commit has another value."""
    write(tmp_path, "base/kustomization.yaml", "resources: [map.yaml]")
    write(tmp_path, "base/map.yaml", config_maps(1, "old"))
    write(tmp_path, "prod/kustomization.yaml", "resources: [../base]\nnamespace: prod")
    write(tmp_path, "prod/unused.txt", SECRET)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *arguments], cwd=tmp_path, check=True)
    write(tmp_path, "base/map.yaml", config_maps(1, "new"))
    return tmp_path


def write(folder, name, text):
    Path(folder, name).parent.mkdir(exist_ok=True)
    Path(folder, name).write_text(text)


def send(server, *arguments, **options):
    return server.run("submit", "--url", server.url, *arguments, token=server.token(), **options)


def test_the_demo_plans_each_example_and_prints_a_link(server, api):
    link = wait_for(lambda: re.search(r"http\S+/login/\S+", server.log), "the link")[0]
    plans = api.get("/plans?q=demo-author").json()["items"]
    assert [plan["title"] for plan in plans] == [path.read_text().strip() for path in EXAMPLES]
    assert {finished(api, plan["id"])["error"] for plan in plans} == {None}
    assert link.startswith(server.url)
    assert server.login_link("demo-author").startswith(server.url)


def test_a_second_server_is_refused(server):
    assert "already in use" in server.run("serve", "--port", server.port).stderr
    assert "another `topoplan serve`" in server.run("serve", "--port", 0).stderr


def test_submit_gives_the_bytes_and_the_status_of_plan(server, repository):
    arguments = ["-f", "prod", "--base-ref", "HEAD", "-o", "json"]
    local = server.run("plan", *arguments, cwd=repository)
    remote = send(server, *arguments, cwd=repository)
    assert (remote.returncode, remote.stdout) == (1, local.stdout)
    assert json.loads(remote.stdout)["summary"]["update"] == 1


def test_submit_takes_several_paths_of_which_git_knows_none(server, repository):
    write(repository, "new/map.yaml", config_maps(name="a"))
    write(repository, "more.txt", config_maps(name="b"))
    arguments = ["-f", "new", "-f", "more.txt", "--base-ref", "HEAD", "-o", "json"]
    local = server.run("plan", *arguments, cwd=repository)
    assert send(server, *arguments, cwd=repository).stdout == local.stdout
    assert json.loads(local.stdout)["summary"]["create"] == 2


def test_submit_from_inside_an_overlay_ends_with_the_link(server, repository):
    same = config_maps(1, "new").replace("metadata:", "metadata:\n  namespace: prod")
    done = send(server, "-f", ".", "--base", "-", cwd=repository / "prod", input=same)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(rf"{server.url}/plans/\d+", done.stdout.splitlines()[-1])


def test_submit_sends_built_objects_when_a_link_hides_the_base(server, repository):
    (repository / "base").rename(repository / "moved")
    (repository / "base").symlink_to("moved")
    done = send(server, "-f", "prod", "-o", "json", cwd=repository)
    assert "Sending the built objects" in done.stderr
    assert [c["address"] for c in json.loads(done.stdout)["changes"]] == [
        "ConfigMap/prod/settings-0"
    ]


def test_submit_says_why_there_is_no_plan(server):
    done = send(server, "-f", "-", "--target", "nowhere", input=config_maps())
    assert (done.returncode, "no target named 'nowhere'" in done.stderr) == (2, True)


@pytest.mark.parametrize("megabytes", [101, 160])
def test_an_oversized_upload_is_told_so(api, megabytes):
    response = api.post("/plans", files={"desired": ("big.yaml", b"#" * (megabytes << 20))})
    assert (response.status_code, "100 MB" in response.text) == (413, True)


def test_a_chunked_upload_is_planned(api):
    body = httpx.Request("POST", "/", files={"desired": ("a.yaml", config_maps())})
    headers = {"Content-Type": body.headers["Content-Type"]}
    response = api.post("/plans", content=iter([body.read()]), headers=headers)
    assert finished(api, response.json()["id"])["summary"]["create"] == 1


def test_only_the_owner_can_read_the_data(server):
    found = [server.data_dir.stat(), *look_at_files(server.data_dir, Path.stat)]
    assert not any(entry.st_mode & 0o077 for entry in found)


def test_a_restart_adds_no_second_copy_of_the_examples(server, api):
    server.stop()
    server.start()
    assert len(api.get("/plans?q=demo-author").json()["items"]) == len(EXAMPLES)
