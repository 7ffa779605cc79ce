"""Drift checks against a real kube-apiserver."""

import json
from unittest import mock

import pytest
from django.apps import apps
from django.db import connection

from dashboard.audit.models import Entry
from dashboard.core.jobs.runner import execute
from dashboard.drift import scheduling
from dashboard.drift.differences import compare
from dashboard.drift.models import Drift, DriftCheck, DriftedObject
from dashboard.plans import retention
from dashboard.plans.models import Plan, PlanJob, Upload
from dashboard.plans.requests import Options, PlanRequest
from dashboard.plans.services import submit
from dashboard.targets.models import Target
from tests.support.clock import hours_later
from tests.support.jobs import run_jobs
from tests.support.live import Site, config_map, deployment, make
from tests.support.loopback import serving
from tests.support.needs import free_port
from tests.support.rules import rule

pytestmark = pytest.mark.django_db

URL = "https://git.example.com/deploy"
SECRET = make("v1", "Secret", "db", stringData={"password": "first-s3cret-value"})
INPUT = [config_map("settings", mode="safe", level="1"), deployment("web"), SECRET]


@pytest.fixture
def site(api_server, admin):
    admin.add_target(kubeconfig=api_server.kubeconfig().read_text(), required_approvals=0)
    return Site(api_server)


@pytest.fixture
def apply(site, author):
    def plan_and_apply(desired=INPUT):
        options = {"namespace": site.namespace, "force_conflicts": True}
        plan = author.plan(desired, target="prod", options=options)
        assert author.post(f"/plans/{plan.pk}/apply").status_code == 202
        run_jobs()
        plan.refresh_from_db()
        assert plan.applied_at
        return plan

    return plan_and_apply


@pytest.fixture
def heard(admin):
    """The drift messages that a webhook has received."""
    bodies = []

    def answer(request):
        bodies.append(json.loads(request.body))
        return 200, {}, {}

    with serving(answer) as url:
        admin.post("/webhooks", url=url, events=["drift.started", "drift.ended"])
        yield bodies


def finish():
    """Run the jobs without the pauses in which a check waits for its plan."""
    while run_jobs() + DriftCheck.objects.exclude(not_before=None).update(not_before=None):
        pass


def check(member):
    started = member.post("/targets/prod/drift")
    assert (started.status_code, started.json()["drifted"]) == (202, None), started.text
    finish()
    return member.get("/targets/prod/drift").json()


def drifted(member):
    rows = member.get("/targets/prod/drift/objects").json()["items"]
    return {row["address"].rpartition("/")[2]: row for row in rows}


def set_mode(site, mode):
    patch = json.dumps({"data": {"mode": mode}})
    site.kubectl("patch", "configmap", "settings", "--field-manager=hotfix", "-p", patch)


def test_a_check_that_ends_while_the_page_is_drawn_leaves_no_older_result(site, apply, author):
    apply()
    assert check(author)["drifted"] is False
    set_mode(site, "fast")
    author.post("/targets/prod/drift")
    pending = [finish]

    def finish_first(run, sql, *arguments):
        if pending and DriftCheck._meta.db_table in sql:
            pending.pop()()
        return run(sql, *arguments)

    with connection.execute_wrapper(finish_first):
        page = author.browser.get("/targets/prod/drift", headers={"HX-Request": "true"}).text
    assert ("Checking…" in page, "1 object differs" in page) == (False, True)


def test_drift_is_found_attributed_announced_once_and_ends(site, apply, author, heard):
    applied = apply()
    clean = check(author)
    assert (clean["status"], clean["drifted"], clean["complete"]) == ("done", False, True)
    assert clean["compared_with"].endswith(f"plan {applied.pk}")
    assert clean["url"].endswith("/targets/prod")

    set_mode(site, "<b>fast</b>")
    first = check(author)
    (field,) = drifted(author)["settings"]["fields"]
    assert (field["path"], field["wanted"], field["manager"]) == ("data.mode", '"safe"', "hotfix")
    assert field["changed_at"]

    site.kubectl("set", "image", "deployment/web", "app=example.com/web:9")
    site.kubectl("delete", "secret", "db")
    second, rows = check(author), drifted(author)
    assert (second["drifted"], second["objects"], second["since"]) == (True, 3, first["since"])
    assert rows["settings"]["since"] == first["since"] < rows["web"]["since"]
    assert [field["manager"] for field in rows["web"]["fields"]] == ["kubectl-set"]
    assert rows["db"]["action"] == "create"
    page = author.browser.get("/targets/prod").text
    assert all(text in page for text in ("&lt;b&gt;fast", "hotfix", "missing from the cluster"))
    assert "Drifted" in author.browser.get("/targets").text
    assert [(body["type"], body["data"]["drift"]["managers"]) for body in heard] == [
        ("drift.started", ["hotfix"])
    ]

    apply()
    assert check(author)["drifted"] is False
    assert [body["type"] for body in heard] == ["drift.started", "drift.ended"]
    assert heard[1]["text"].startswith("Target `prod` no longer drifts.")


def test_a_check_is_in_no_inbox_list_or_gate(site, apply, admin, author, bob):
    applied = apply()
    admin.patch("/targets/prod", required_approvals=1, waive_no_changes=True)
    waived = author.plan(INPUT, target="prod", options={"namespace": site.namespace})
    bob.review(waived, "reject", comment="Not now.")
    gate = f"/targets/prod/approvals/{applied.intent_digest}"
    plan = Plan.objects.get(pk=check(author)["plan"])
    assert plan.intent_digest == applied.intent_digest
    assert author.get(gate).json()["review_state"] == "rejected"

    set_mode(site, "fast")
    plan = Plan.objects.get(pk=check(author)["plan"])
    assert bob.get("/reviews/awaiting").json()["items"] == []
    assert [item["id"] for item in bob.get("/plans").json()["items"]] == [waived.pk, applied.pk]
    refusals = [bob.review(plan), bob.review(plan, "reject", comment="x"), admin.override(plan)]
    refusals.append(author.post(f"/plans/{plan.pk}/apply"))
    assert [refusal.status_code for refusal in refusals] == [409] * 4
    assert admin.post(f"/plans/{plan.pk}/again").status_code == 403
    page = bob.browser.get(plan.get_absolute_url()).text
    assert ("would undo the" in page, 'id="review"' in page) == (True, False)


def test_a_rule_that_comes_after_the_approval_stops_an_apply(site, admin, author):
    options = {"namespace": site.namespace}
    plan = author.plan(INPUT, target="prod", options=options)
    assert author.post(f"/plans/{plan.pk}/apply").status_code == 202
    admin.patch("/targets/prod", rules=rule("deny", "change.kind == 'Secret'"))
    run_jobs()
    assert author.get(f"/plans/{plan.pk}/apply").json()["status"] == "failed"
    assert "The plan is denied." in author.post(f"/plans/{plan.pk}/apply").json()["detail"]
    assert site.get(SECRET) is None


def test_hooks_and_other_clusters_are_no_drift(admin, author):
    def application(name, server):
        source = {"repoURL": URL, "path": name}
        spec = {"source": source, "destination": {"server": server, "namespace": "shop"}}
        return make("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)

    hook = config_map("migrate")
    hook["metadata"]["annotations"] = {"argocd.argoproj.io/hook": "PreSync"}
    applications = [
        application("here", "https://kubernetes.default.svc"),
        application("there", "https://edge.example.com"),
    ]
    tree = {
        "hub/apps.json": applications,
        "here/objects.json": [config_map("missing"), hook],
        "there/objects.json": [config_map("remote")],
    }
    admin.add_target(snapshot=json.dumps(applications))
    upload = [
        (name, "\n".join(map(json.dumps, objects)).encode()) for name, objects in tree.items()
    ]
    options = Options(roots=["hub"], repo_urls=[URL])
    plan = submit(author.user, PlanRequest(upload, target="prod", options=options))
    run_jobs()
    plan.refresh_from_db()
    assert {"missing", "migrate"} <= {row.name for row in plan.changes.all()}
    found = compare(plan)
    assert (list(found.differences), found.is_complete) == (["ConfigMap/shop/missing"], False)


def test_checks_do_not_pile_up_and_keep_no_secret(site, apply, author):
    applied = apply()
    site.kubectl("patch", "secret", "db", "-p", '{"stringData": {"password": "other-s3cret"}}')

    def rows():
        return {model.__name__: model.objects.count() for model in apps.get_models()}

    assert check(author)["drifted"] is True
    before = rows()
    check(author), check(author)
    assert rows() == before
    assert {upload.plan_id for upload in Upload.objects.all()} == {applied.pk}
    assert Entry.objects.filter(action__startswith="drift.").count() == 1
    (field,) = drifted(author)["db"]["fields"]
    assert field["found"] == field["wanted"] == '"(sensitive)"'


def test_what_others_add_and_what_ignore_rules_cover_is_no_drift(site, apply, admin, author):
    apply()
    site.kubectl("annotate", "configmap", "settings", "team=blue")
    site.kubectl("scale", "deployment/web", "--replicas=4")
    set_mode(site, "fast")
    admin.patch("/targets/prod", ignore_rules="- path: data.mode")
    assert check(author)["drifted"] is False


def test_kubectls_copy_of_the_manifest_is_no_drift(site, apply, admin, author):
    site.apply(INPUT[0], manager="kubectl", client_side=True)
    apply(INPUT[:1])
    site.apply(config_map("settings", mode="fast", level="1"), client_side=True)
    assert check(author)["drifted"] is True
    assert [field["path"] for field in drifted(author)["settings"]["fields"]] == ["data.mode"]
    admin.patch("/targets/prod", ignore_rules="- path: data.mode")
    ignored = check(author)
    assert (ignored["drifted"], ignored["complete"]) == (False, True)


def test_a_failed_or_blind_check_does_not_end_drift(site, apply, admin, author, heard, api_server):
    apply()
    set_mode(site, "fast")
    since = check(author)["since"]
    blind = api_server.kubeconfig(site.user("get", "configmaps")).read_text()
    admin.patch("/targets/prod", kubeconfig=blind)
    set_mode(site, "safe")
    site.kubectl("delete", "rolebinding", "--all")
    unsure = check(author)
    assert (unsure["drifted"], unsure["complete"]) == (True, False)
    assert drifted(author)["settings"]["confirmed"] is False

    with mock.patch("dashboard.targets.baseline.decrypt") as decrypt:
        server = Target.objects.get().server
        decrypt.return_value = blind.replace(server, f"https://127.0.0.1:{free_port()}").encode()
        failed = check(author)
    assert (failed["status"], failed["drifted"], failed["since"]) == ("failed", None, since)
    assert failed["error"] in author.browser.get("/targets/prod").context["check"].error
    assert Plan.objects.filter(purpose="drift").count() == 1
    assert [body["type"] for body in heard] == ["drift.started"]


def test_two_schedulers_start_one_check_for_each_interval(site, apply, admin, author):
    apply()
    admin.patch("/targets/prod", drift_minutes=120)
    started = mock.Mock()

    def tick():
        with mock.patch.object(scheduling, "_start", started):
            scheduling.start_due_checks()
        return started.call_count

    # The second scheduler runs after the first has read the schedule, and before it claims it.
    atomic, rivals = scheduling.transaction.atomic, [scheduling.start_due_checks]

    def after_rival(*arguments, **options):
        if rivals and Drift.objects.exists():
            rivals.pop()()
        return atomic(*arguments, **options)

    with mock.patch.object(scheduling.transaction, "atomic", after_rival):
        assert (tick(), rivals) == (1, [])
    with hours_later(1):
        assert tick() == 1
    with hours_later(3):
        assert tick() == 2
    admin.patch("/targets/prod", drift_minutes=5)
    scheduling.start_due_checks()
    finish()
    assert author.get("/targets/prod/drift").json()["drifted"] is False


def test_a_request_during_a_check_sees_what_happened_meanwhile(site, apply, author):
    apply()
    author.post("/targets/prod/drift")
    execute(DriftCheck.claim(DriftCheck.objects.get().pk))
    execute(PlanJob.claim(PlanJob.due().get().pk))
    assert author.get("/targets/prod/drift").json()["status"] == "running"
    set_mode(site, "fast")
    assert check(author)["drifted"] is True


def test_an_apply_during_a_check_is_no_drift_and_ends_drift_by_itself(
    site, apply, author, heard, django_capture_on_commit_callbacks
):
    apply()
    author.post("/targets/prod/drift")
    execute(DriftCheck.claim(DriftCheck.objects.get().pk))
    job = PlanJob.claim(PlanJob.due().get().pk)
    apply([config_map("settings", mode="newer", level="1")])
    execute(job)
    finish()
    assert (author.get("/targets/prod/drift").json()["drifted"], heard) == (False, [])

    set_mode(site, "fast")
    check(author)
    with (
        mock.patch("dashboard.core.jobs.broker.publish"),
        django_capture_on_commit_callbacks(execute=True),
    ):
        apply()
    finish()
    assert [body["type"] for body in heard] == ["drift.started", "drift.ended"]


def test_erasing_the_applied_plan_erases_the_checks_copy(site, apply, admin, author):
    applied = apply()
    set_mode(site, "fast")
    check(author)
    DriftCheck.objects.update(status="failed", error="a.yaml:3: first-s3cret-value is no number")
    admin.post(f"/plans/{applied.pk}/erase", reason="It held a secret.")
    assert "s3cret" not in author.get("/targets/prod/drift").text
    assert (Plan.objects.count(), DriftedObject.objects.count()) == (1, 0)
    assert "was erased" in author.post("/targets/prod/drift").json()["detail"]
    assert "details were erased" in author.browser.get("/targets/prod").text


def test_an_object_that_flux_is_told_to_skip_is_not_known_to_match(site, apply, author):
    apply([INPUT[0], config_map("other")])
    set_mode(site, "fast")
    site.kubectl("delete", "configmap", "other")
    check(author)
    site.kubectl("annotate", "configmap/settings", "kustomize.toolkit.fluxcd.io/reconcile=disabled")
    apply([INPUT[0], config_map("third")])  # The other object leaves the input.
    skipped = check(author)
    assert (skipped["drifted"], skipped["complete"]) == (True, False)
    assert {name: row["confirmed"] for name, row in drifted(author).items()} == {"settings": False}


def test_retention_keeps_what_scheduled_checks_compare_with(site, apply, admin, settings):
    settings.RETENTION_DAYS = 1
    _, last = apply([config_map("a")]), apply()
    admin.patch("/targets/prod", drift_minutes=60)
    with hours_later(48):
        retention.delete_old_plans()
    assert list(Plan.objects.all()) == [last]


def test_a_check_needs_a_cluster_and_something_to_compare_with(site, admin, author):
    assert "nothing to compare" in author.post("/targets/prod/drift").json()["detail"]
    assert author.get("/targets/prod/drift").status_code == 404
    admin.add_target("files")
    assert "not connected" in author.post("/targets/files/drift").json()["detail"]
    assert admin.patch("/targets/files", drift_minutes=5).status_code == 422
    admin.patch("/targets/prod", drift_minutes=5)
    scheduling.start_due_checks()
    assert not DriftCheck.objects.exists()
