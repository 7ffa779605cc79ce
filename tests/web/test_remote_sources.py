"""Remote sources through `submit`, a job's downloads, the gate, an apply and erasure."""

import json
from pathlib import Path

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.cli import gate, submit
from dashboard.cli import plan as plan_command
from dashboard.plans.jobs import merge_shards, shards, sources
from dashboard.plans.models import Plan
from tests.support.commands import commands_of
from tests.support.jobs import run_jobs
from tests.support.live import Site
from tests.support.loopback import serving
from tests.support.pages import parse
from tests.support.remotes import chart, chart_folder, config_map, own_settings
from tests.support.repositories import commit, flux_kustomization, git, write
from tests.support.team import Member

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures(own_settings.__name__)]
REPOSITORY = "https://git.example/team/deploy"
BASE = {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": config_map("a", "one")}


@pytest.fixture
def ann():
    return Member("ann", "planner")


@pytest.fixture
def root():
    member = Member("root", "admin")
    member.add_target("prod", required_approvals=1)
    return member


@pytest.fixture
def run(ann, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return commands_of(ann, monkeypatch)


@pytest.fixture
def web():
    """A server with one manifest, which `app` uses by a URL that holds a password."""

    class Web:
        value, asked = "one", 0

    def answer(request):
        Web.asked += 1
        return 200, config_map("a", Web.value).encode(), {}

    with serving(answer) as url:
        Web.host = url.removeprefix("http://")
        Web.kustomization = f"resources: ['http://me:hunter2@{Web.host}/a.yaml?token=hunter2']"
        yield Web


@pytest.fixture
def app(web, tmp_path):
    write(tmp_path, {"app/kustomization.yaml": web.kustomization})
    return "-f app --target prod"


def latest():
    plan = Plan.objects.latest("pk")
    assert plan.status == "done", plan.error
    return plan


def exported(member, form="json"):
    return b"".join(member.get(f"/plans/{latest().pk}/export?format={form}")).decode()


def umbrella(url, version):
    dependency = {"name": "db", "version": version, "repository": url}
    facts = {"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [dependency]}
    return {"Chart.yaml": yaml.safe_dump(facts)}


@pytest.mark.parametrize("kind", ["registry_url", "git"])
def test_the_command_line_a_submission_and_a_job_give_one_plan(
    ann, run, gitea, settings, tmp_path, kind
):
    account = gitea.account()
    if kind == "git":
        commit(tmp_path / "remote", BASE)
        git(tmp_path / "remote", "tag", "v1")
        commit(tmp_path / "remote", {"a.yaml": config_map("a", "two")})
        url = account.push(tmp_path / "remote", "deploy")
        old, new = ({"kustomization.yaml": f"resources: ['{url}?ref={r}']"} for r in ("v1", "main"))
    else:
        for version in ("1.0.0", "1.1.0"):
            account.publish_chart(package := chart("db", version))
            account.publish_artifact("db", version, package)
        old, new = (umbrella(getattr(account, kind), version) for version in ("1.0.0", "1.x"))
    write(tmp_path / "old", old)
    write(tmp_path / "new", new)
    line = "-f new --base old"
    assert run(submit, line).exit_code == 3
    assert latest().has_unknowns
    assert latest().summary["delete"] == 0

    settings.FETCH_HOSTS = [gitea.host]
    assert run(submit, line).exit_code == 1
    by_job, digest = exported(ann), latest().digest
    settings.FETCH_HOSTS = []
    assert run(submit, f"{line} --fetch").exit_code == 1
    assert latest().digest == digest
    assert by_job == exported(ann) == run(plan_command, f"{line} --fetch -o json").stdout

    document = json.loads(by_job)
    assert document["summary"]["update"] == 1
    before, after = document["sources"]
    assert [(s["side"], s["floating"]) for s in (before, after)] == [("old", False), ("new", True)]
    assert after["version"] == ("main" if kind == "git" else "1.1.0")
    page = parse(ann.browser.get(f"/plans/{latest().pk}").text).all("#sources")[0].text
    cached = run(plan_command, line).stdout
    for shown in (page, cached, exported(ann, "markdown"), exported(ann, "html")):
        assert after["digest"] in shown
    assert "may have moved since it was cached" in cached


def test_the_gate_covers_a_stand_in(run, root, tmp_path):
    # A failed build of a root with pointers covers more files, and the gate's build fails.
    pointing = f"resources: [{REPOSITORY}, sync.yaml]"
    own = {"app/kustomization.yaml": pointing, "app/sync.yaml": flux_kustomization("a", "./more")}
    write(tmp_path / "own", own | {"more/b.yaml": config_map("b", "b"), "more/c.txt": "c"})
    write(tmp_path / "copy", BASE | {"unused.txt": "never-sent"})
    line = "-f own --root app --target prod"
    with_copy = f"{line} --source {REPOSITORY}=copy"
    assert run(submit, with_copy).exit_code == 1
    root.review(latest())
    assert run(gate, with_copy).exit_code == 0
    assert "Give the gate the same --fetch or --source" in run(gate, line).stdout
    write(tmp_path / "copy", {"a.yaml": config_map("a", "two")})
    refused = run(gate, with_copy)
    assert (refused.exit_code, "has other content now" in refused.stdout) == (1, True)


def test_the_gate_keeps_to_a_jobs_download_until_it_learns_of_another(
    ann, run, root, app, web, settings
):
    settings.FETCH_HOSTS = [web.host]
    run(submit, app)
    root.review(first := latest())
    assert "hunter2" not in exported(ann) + exported(ann, "html")
    assert run(gate, f"{app} --fetch").exit_code == 0
    web.value = "two"
    refused = run(gate, f"{app} --fetch")
    assert (refused.exit_code, "hunter2" in refused.output) == (1, False)
    for entry in Path("cache/sources").glob("*.json"):
        entry.unlink()
    asked = web.asked
    assert (run(gate, app).exit_code, web.asked) == (0, asked)
    run(submit, app)
    assert latest().intent_digest != first.intent_digest
    assert run(gate, app).exit_code == 1


def test_a_rejection_closes_the_gate_for_a_plan_that_lacked_the_source(run, root, app):
    assert run(submit, app).exit_code == 3
    assert root.override(latest(), accept_unknown=True).status_code == 201
    assert run(gate, app).exit_code == 0
    run(submit, f"{app} --fetch")
    root.review(latest(), "reject", comment="Not this")
    assert run(gate, app).exit_code == 1


@pytest.mark.parametrize("hosts", [[], ["charts.example.com"]])
def test_a_job_asks_no_host_that_is_not_allowed(ann, run, root, app, web, settings, hosts):
    settings.FETCH_HOSTS = hosts
    assert run(submit, app).exit_code == 3
    assert (web.asked, "TOPOPLAN_FETCH_HOSTS" in exported(ann)) == (0, True)


def upload(member, web, **form):
    desired = SimpleUploadedFile("kustomization.yaml", web.kustomization.encode())
    assert member.upload("/plans", desired=desired, **form).status_code == 202
    run_jobs()
    return latest()


def test_shards_download_once(ann, web, settings, monkeypatch):
    settings.FETCH_HOSTS, settings.PLAN_SHARDS = [web.host], 2
    monkeypatch.setattr(shards, "UNITS_PER_SHARD", 1)
    monkeypatch.setattr(merge_shards, "WAIT_SECONDS", 0)
    plan = upload(ann, web)
    assert (plan.jobs.count(), web.asked, plan.summary["create"]) == (2, 1, 1)


def test_the_first_shard_to_store_a_download_decides(ann, web, settings, monkeypatch):
    settings.FETCH_HOSTS, pack = [web.host], sources.pack_bundle

    def overtaken(asked):
        monkeypatch.setattr(sources, "pack_bundle", pack)
        web.value, plan = "two", Plan.objects.get()
        sources.pinned_inputs(plan.jobs.get(), plan)
        return pack(asked)

    monkeypatch.setattr(sources, "pack_bundle", overtaken)
    assert upload(ann, web).changes.get().data["after"]["data"] == {"value": "two"}


def test_an_apply_writes_what_was_pinned(ann, root, web, api_server, settings):
    settings.FETCH_HOSTS, site = [web.host], Site(api_server)
    root.add_target("live", kubeconfig=api_server.kubeconfig().read_text())
    plan = upload(ann, web, target="live", namespace=site.namespace)
    root.review(plan)
    web.value = "two"
    assert root.post(f"/plans/{plan.pk}/apply").status_code == 202
    run_jobs()
    assert (latest().apply_state, web.asked) == ("applied", 1)


def test_erasure_leaves_no_source_and_closes_the_gate(run, root, app, web, settings, tmp_path):
    settings.FETCH_HOSTS = [web.host]
    run(submit, app)
    root.review(plan := latest())
    assert root.post(f"/plans/{plan.pk}/erase", reason="A secret").status_code == 200
    assert not plan.uploads.exists()
    assert not (tmp_path / "cache/sources").exists()
    assert run(gate, app).exit_code == 1


def test_a_revision_and_a_repeat_keep_the_charts_that_were_sent(ann, run, tmp_path):
    chart_folder(tmp_path / "charts", *(("db", f"1.{minor}.0") for minor in range(3)))
    for minor in range(3):
        write(tmp_path / f"v{minor}", umbrella("https://charts.example", f"1.{minor}.0"))
    source = "--source https://charts.example=charts"
    run(submit, f"-f v1 --base v0 {source}")
    digest = latest().digest
    ann.post(f"/plans/{latest().pk}/again")
    run_jobs()
    assert latest().digest == digest
    assert run(submit, f"-f v2 --supersedes {latest().pk} {source}").exit_code == 1
    assert [one["version"] for one in json.loads(exported(ann))["sources"]] == ["1.0.0", "1.2.0"]


def test_a_damaged_bundle_or_list_of_pins_is_refused(ann, root):
    for path, field in (("/plans", "sources"), ("/targets/prod/gate", "pins")):
        desired = SimpleUploadedFile("a.yaml", config_map("a", "b").encode())
        response = ann.upload(path, desired=desired, **{field: SimpleUploadedFile("x", b"[1]")})
        assert (response.status_code, field in response.text) == (422, True)
