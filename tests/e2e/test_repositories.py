"""A whole repository through `submit`, `gate` and REST."""

import io
import json
import tarfile

import pytest

from tests.support.repositories import CLAIM, commit, flux_kustomization, git, settings, write
from tests.support.server import Server, finished

REPOSITORY = {
    "README.md": "Hello",
    "clusters/prod/sync.yaml": flux_kustomization("flux-system", "./clusters/prod"),
    "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps"),
    "apps/claim.yaml": CLAIM,
    "apps/a.yaml": settings(v="1"),
    "tools/base/kustomization.yaml": "resources: [a.yaml]",
    "tools/base/a.yaml": settings(v="1"),
    "tools/dev/kustomization.yaml": "resources: [../base]",
    "tools/prod/kustomization.yaml": "resources: [../base]",
    "idle/kustomization.yaml": "resources: [a.yaml]",
    "idle/a.yaml": settings(),
}
EDIT = {
    "README.md": "Hi",
    "keys.json": '{"private": "never-sent"}',
    "apps/a.yaml": settings(v="2"),
    "tools/base/a.yaml": settings(v="2"),
    "tools/base/forgotten.yaml": CLAIM,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def checkout(tmp_path):
    commit(tmp_path, REPOSITORY)
    commit(tmp_path, EDIT)
    return tmp_path


@pytest.fixture
def topoplan(server, checkout):
    def run(command, *arguments):
        more = () if command == "plan" else ("--url", server.url)
        return server.run(command, *arguments, *more, token=server.token(), cwd=checkout)

    return run


@pytest.mark.parametrize(
    "paths",
    [
        "-f .",
        "-f clusters/prod",
        "-f clusters/prod --no-follow",
        "-f . --root tools/dev --root tools/prod",
    ],
)
def test_submit_gives_the_plan_of_the_command_line(topoplan, paths):
    arguments = (*paths.split(), "--base-ref", "HEAD~1", "-o", "json")
    local, remote = topoplan("plan", *arguments), topoplan("submit", *arguments)
    assert local.returncode == remote.returncode in (1, 3), remote.stderr
    assert json.loads(remote.stdout) == json.loads(local.stdout)


@pytest.mark.parametrize("path", [".", "clusters/prod"])
def test_the_gate_closes_on_an_unreviewed_deletion_and_not_on_a_readme(
    server, topoplan, checkout, path
):
    target = f"prod{len(path)}"
    server.api("root", "admin").post("/targets", json={"name": target, "required_approvals": 1})
    link = topoplan(
        "submit", "-f", path, "--base-ref", "HEAD~1", "--target", target
    ).stdout.split()[-1]
    approver = server.api("bob", "approver")
    plan = finished(approver, link.rpartition("/")[2])
    review = {"decision": "approve", "digest": plan["digest"]}
    assert approver.post(f"/plans/{plan['id']}/reviews", json=review).is_success

    def gate():
        return topoplan("gate", "-f", path, "--target", target).returncode

    write(checkout, {"README.md": "Edited after the approval"})
    assert gate() == 0
    write(checkout, {"apps/claim.yaml": None})
    assert gate() == 1


def test_rest_refuses_several_roots_unless_asked_for_all(server, checkout):
    files = {}
    for side, ref in (("desired", "HEAD"), ("base", "HEAD~1")):
        git(checkout, "archive", f"--prefix=repo-{side}/", "-o", checkout / "out.zip", ref)
        files[side] = ("repo.zip", (checkout / "out.zip").read_bytes())
    api = server.api()
    assert "repo-desired/tools/dev" in api.post("/plans", files=files).json()["roots"]
    plan = finished(api, api.post("/plans", files=files, data={"all_roots": "true"}).json()["id"])
    changes = api.get(f"/plans/{plan['id']}/changes", params={"action": "update"}).json()["items"]
    assert sorted(change["scope"] for change in changes) == [
        "clusters/prod",
        "tools/dev",
        "tools/prod",
    ]


def test_a_changed_file_that_nothing_reads_is_not_sent(checkout, monkeypatch):
    from dashboard.cli.options import InputPaths
    from diffs.inputs.archive import pack

    monkeypatch.chdir(checkout)
    paths = InputPaths((".",), base_ref="HEAD~1")
    options = paths.build_options("default")
    archive = pack(paths.open(options.limits), options).by_side["desired"].archive
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        assert opened.extractfile("keys.json").read() == b"# Not sent: new\n"
