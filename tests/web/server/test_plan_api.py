import pytest
from click.testing import CliRunner
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dashboard.audit.models import Entry
from dashboard.cli import plan as plan_command
from dashboard.plans.models import Plan
from diffs.report.document import dump, plan_to_json
from tests.support.jobs import run_jobs
from tests.support.pages import parse
from tests.support.plans import plan_of
from tests.support.team import Member
from tests.support.uploads import config_maps, planned, post_plan

OLD, NEW = config_maps(3, "old"), config_maps(2, "new") + "---\n" + config_maps(1, name="extra")
OVERLAYS = {
    "base/kustomization.yaml": "resources: [map.yaml]",
    "base/map.yaml": config_maps(),
    "prod/kustomization.yaml": "resources: [../base]\nnamespace: prod",
    "test/kustomization.yaml": "resources: [../base]\nnamespace: test",
}


def changes(member, plan, query=""):
    return member.get(f"/plans/{plan['id']}/changes?{query}").json()["items"]


def test_a_plan_is_accepted_then_finished(ann):
    accepted = post_plan(ann, NEW, base=OLD, title="Tune it").json()
    assert accepted["status"] == "queued"
    assert ann.get(f"/plans/{accepted['id']}").json()["has_changes"] is None
    assert ann.get(f"/plans/{accepted['id']}/changes").status_code == 409
    run_jobs()
    plan = ann.get(f"/plans/{accepted['id']}").json()
    assert (plan["status"], plan["review_state"], plan["title"]) == ("done", "pending", "Tune it")
    assert {k: n for k, n in plan["summary"].items() if n} == {
        "create": 1,
        "update": 2,
        "delete": 1,
    }
    assert plan["progress"]["percent"] == 100
    assert ann.browser.get(plan["url"]).status_code == 200
    logged = Entry.objects.filter(plan=plan["id"]).values_list("action", flat=True)
    assert set(logged) == {"plan.submitted", "plan.finished"}


def test_the_export_is_what_the_engine_prints(ann):
    odd = NEW + '  nul: "a\\0b"\n  emoji: "\U0001f600"\n'
    plan = planned(ann, odd, base=OLD, namespace="shop", **{"field-manager": "ci"})
    expected = plan_of(odd, OLD, namespace="shop", field_manager="ci")
    assert ann.get(f"/plans/{plan['id']}/export?format=json").content == dump(expected)
    assert changes(ann, plan) == plan_to_json(expected)["changes"]


@pytest.mark.parametrize("root", [[], ["z.yaml", "a.yaml"]])
def test_the_order_of_the_files_does_not_change_the_export(ann, tmp_path, monkeypatch, root):
    files = {name: config_maps(name=name[0]) for name in ("z.yaml", "a.yaml")}
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    printed = CliRunner().invoke(plan_command.command, ["-f", *files, "-o", "json"])
    plan = planned(ann, files, root=root)
    assert ann.get(f"/plans/{plan['id']}/export").content == printed.stdout_bytes


@pytest.mark.parametrize("kind", ["markdown", "html"])
def test_readable_exports_mark_an_override(ann, kind):
    plan = planned(ann, NEW)
    Plan.objects.update(override_reason="root: the site is down")
    response = ann.get(f"/plans/{plan['id']}/export?format={kind}")
    assert response["Content-Type"].startswith(f"text/{kind}")
    assert "the site is down" in response.text


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("action=delete", ["settings-2"]),
        ("action=delete&action=create", ["extra-0", "settings-2"]),
        ("kind=Secret", []),
        ("namespace=default&action=update", ["settings-0", "settings-1"]),
        ("has_spec_changes=false&action=update&q=nothing", []),
        ("q=EXTRA", ["extra-0"]),
        ("text=data.mode+old", ["settings-0", "settings-1"]),
        ("q=%25", []),
    ],
)
def test_changes_can_be_filtered(ann, query, names):
    assert sorted(c["name"] for c in changes(ann, planned(ann, NEW, base=OLD), query)) == names


def test_paging_visits_each_change_once_and_keeps_the_filter(ann):
    plan = planned(ann, config_maps(7), base=config_maps(2))
    url, seen = f"/plans/{plan['id']}/changes?limit=2&action=create", []
    while url:
        page = ann.get(url).json()
        seen += [change["name"] for change in page["items"]]
        url = page["next"] and page["next"].partition("/api/v1")[2]
    assert sorted(seen) == [f"settings-{n}" for n in range(2, 7)]


def test_listing_plans_costs_the_same_for_one_and_for_many(ann):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            ann.get("/plans")
        return len(captured)

    planned(ann, NEW, title="first")
    few = queries()
    for _ in range(4):
        planned(ann, NEW, title="later")
    assert queries() == few
    assert [plan["title"] for plan in ann.get("/plans?q=FIRST").json()["items"]] == ["first"]


def test_an_idempotency_key_gives_one_plan_for_one_request(ann):
    key = {"Idempotency-Key": "build-7"}
    first, again = (post_plan(ann, NEW, key).json()["id"] for _ in range(2))
    assert first == again
    assert post_plan(ann, OLD, key).status_code == 422
    assert post_plan(Member("bo", "planner"), NEW, key).json()["id"] != first


def test_a_revision_supersedes_once_and_keeps_the_target(ann, root):
    root.add_target("prod")
    root.add_target("test")
    first = planned(ann, OLD, target="prod")
    assert post_plan(ann, NEW, supersedes=first["id"], target="test").status_code == 422
    assert planned(ann, NEW, supersedes=first["id"])["target"] == "prod"
    assert ann.get(f"/plans/{first['id']}").json()["review_state"] == "superseded"
    assert post_plan(ann, NEW, supersedes=first["id"]).status_code == 409


def test_a_target_brings_its_snapshot_and_its_ignore_rules(ann, root):
    root.add_target("prod", snapshot=config_maps(1, "old"), ignore_rules="- path: data.mode")
    [change] = changes(ann, planned(ann, config_maps(), target="prod"))
    assert (change["action"], change["ignored"]) == ("update", True)
    [change] = changes(ann, planned(ann, config_maps(), target="prod", live="false"))
    assert change["action"] == "create"
    assert post_plan(ann, NEW, target="prod", ignore="- kind: ConfigMap").status_code == 422


def test_plans_of_a_limited_target_do_not_exist_for_others(ann, root):
    insider = Member("ivy", "planner", ["sre"])
    root.add_target("prod", visible_to=["sre"])
    plan = planned(insider, NEW, target="prod")["id"]
    for route in ("", "/changes", "/export"):
        assert ann.get(f"/plans/{plan}{route}").status_code == 404
    assert ann.get("/plans").json() == {"items": [], "next": None}
    assert post_plan(ann, NEW, target="prod").status_code == 404
    assert post_plan(ann, NEW, supersedes=plan).status_code == 404


def test_a_folder_keeps_its_paths_and_its_root_can_be_chosen(ann):
    refusal = post_plan(ann, OVERLAYS)
    assert (refusal.status_code, refusal.json()["roots"]) == (422, ["prod", "test"])
    [change] = changes(ann, planned(ann, OVERLAYS, root="prod"))
    assert (change["namespace"], change["origin"]["file"]) == ("prod", "base/map.yaml")
    assert len(changes(ann, planned(ann, OVERLAYS, root=["prod", "test"]))) == 2


def test_a_large_upload_without_a_root_fails_with_the_choices(ann):
    plan = planned(ann, OVERLAYS | {"notes.txt": "x" * 300_000})
    assert (plan["status"], plan["root_choices"]) == ("failed", ["prod", "test"])


def test_only_the_author_or_an_admin_cancels(ann, root):
    plan = post_plan(ann, NEW).json()["id"]
    assert Member("bo", "approver").post(f"/plans/{plan}/cancel").status_code == 403
    assert root.post(f"/plans/{plan}/cancel").json()["error"] == "Cancelled by root."
    assert run_jobs() == 0
    assert ann.post(f"/plans/{plan}/cancel").status_code == 409


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/plans/99999999999999999999999", 404),
        ("GET", "/plans/abc", 404),
        ("GET", "/nowhere", 404),
        ("DELETE", "/plans", 405),
        ("GET", "/plans?cursor=x", 422),
        ("GET", "/plans?limit=0", 422),
        ("GET", "/plans?q=%00", 422),
        ("POST", "/plans", 422),
    ],
)
def test_every_error_is_a_problem_document(ann, method, path, status):
    response = ann.call(method, path)
    assert response["Content-Type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status


@pytest.mark.parametrize("path", ["/plans", "/openapi.json", "/metrics"])
def test_the_api_needs_a_token(ann, path):
    assert Client().get(f"/api/v1{path}").status_code == 401
    assert ann.get(path).status_code == 200


def test_a_viewer_cannot_submit(db):
    assert post_plan(Member("vic", "viewer"), NEW).status_code == 403


def test_past_the_rate_a_token_gets_429_and_others_do_not(ann, root, settings):
    settings.UPLOADS_PER_MINUTE, settings.REQUESTS_PER_MINUTE = 1, 3
    assert [post_plan(ann, NEW).status_code for _ in range(2)] == [202, 429]
    assert ann.get("/plans").status_code == 200
    assert 0 < int(ann.get("/plans")["Retry-After"]) <= 60
    assert root.get("/plans").status_code == 200


def test_metrics_count_plans_and_jobs(ann):
    planned(ann, NEW)
    post_plan(ann, NEW)
    text = ann.get("/metrics").text
    assert 'topoplan_plans{status="done"} 1.0' in text
    assert 'topoplan_jobs{kind="plans.planjob",queue="default",status="queued"} 1.0' in text
    assert 'topoplan_plan_seconds{statistic="max"}' in text
    assert 'route="/api/v1/plans",status="202"' in text


def test_the_form_that_revises_a_plan_keeps_its_repository_url(ann):
    url = "https://git.example.com/fleet"
    first = post_plan(ann, config_maps(), repo_url=url).json()["id"]
    run_jobs()
    page = parse(ann.browser.get(f"/plans/new?supersedes={first}").content)
    assert page.all("#id_repo_url")[0]["value"] == url
    form = {"desired_text": config_maps(2), "supersedes": first, "repo_url": url}
    ann.browser.post("/plans/new", form)
    assert Plan.objects.get(supersedes=first).options["repo_urls"] == [url]
