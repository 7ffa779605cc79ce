"""Applies to a real kube-apiserver."""

import json
from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.audit.rekeying import change_digest_key
from dashboard.core.jobs.runner import execute
from dashboard.core.jobs.sweeper import sweep
from dashboard.core.rotation import check_keys
from dashboard.plans.models import Plan
from dashboard.reviews.standing import OLD_KEY
from tests.support.appliers import HELM_KEEP, marked
from tests.support.jobs import run_jobs
from tests.support.live import Site, config_map, deployment, make
from tests.support.loopback import proxying, status

pytestmark = pytest.mark.django_db

THREE = [config_map(name, mode="new") for name in "abc"]


@pytest.fixture
def site(api_server, admin):
    admin.add_target(kubeconfig=api_server.kubeconfig().read_text())
    return Site(api_server)


@pytest.fixture
def planned(site, author):
    def plan(desired=THREE, **more):
        return author.plan(desired, target="prod", options={"namespace": site.namespace}, **more)

    return plan


@pytest.fixture
def approved(planned, bob):
    def plan(*arguments, **more):
        made = planned(*arguments, **more)
        assert bob.review(made).status_code == 201
        return made

    return plan


def start(member, plan):
    return member.post(f"/plans/{plan.pk}/apply")


def result(member, plan):
    return member.get(f"/plans/{plan.pk}/apply").json()


def applied(member, plan):
    started = start(member, plan)
    assert started.status_code == 202, started.text
    run_jobs()
    return result(member, plan)


def steps(apply):
    return [(step["address"].split("/")[-1], step["state"]) for step in apply["journal"]]


def names(site):
    return site.kubectl("get", "configmaps", "-o=jsonpath={.items[*].metadata.name}").stdout.split()


def test_an_apply_writes_what_was_shown_once_and_reads_it_back(site, approved, admin, author):
    base = [config_map("kept", mode="old"), config_map("gone"), config_map("same")]
    site.apply(*base, config_map("bystander"))
    secret = make("v1", "Secret", "db", stringData={"password": "hunter2-hunter2"})
    plan = approved([config_map("kept", mode="new"), config_map("same"), secret], base=base)
    assert author.get(f"/plans/{plan.pk}/apply").status_code == 404

    apply = applied(author, plan)
    assert (apply["status"], apply["matches"]) == ("done", True)
    assert sorted(steps(apply)) == [("db", "written"), ("gone", "written"), ("kept", "written")]
    assert names(site) == ["bystander", "kept", "same"]
    assert site.get(secret)["data"] == {"password": "aHVudGVyMi1odW50ZXIy"}
    assert start(author, plan).status_code == 409

    began, ended = Entry.objects.filter(action__startswith="apply.")
    assert (began.actor, began.facts["approved_by"]) == ("ann", ["bob"])
    assert (ended.action, ended.facts["steps"]) == ("apply.done", {"written": 3})
    assert admin.review(plan, "reject", comment="Too late.").status_code == 409
    admin.patch("/users/bob", is_active=False)
    assert admin.get("/reviews/awaiting").json()["items"] == []
    record = author.browser.get(f"/plans/{plan.pk}/record").text
    assert all(
        fact in record for fact in (plan.digest, "approval of bob", "As planned", ended.hash)
    )
    assert "hunter2" not in record + str([apply, *Entry.objects.values()])


def test_only_an_approved_unblocked_plan_of_a_writable_cluster_starts(
    site, planned, approved, admin, author, bob
):
    def refusal(plan):
        answer = start(author, plan)
        assert answer.status_code == 409
        return answer.json()["detail"]

    assert "not approved" in refusal(planned())
    assert "errors" in refusal(approved([make("v1", "ConfigMap", "bad", colour="red")]))
    assert "not compared with the cluster" in refusal(approved(current=[config_map("a")]))
    revised, plan = approved(), approved()
    planned(supersedes=revised.pk)
    assert "superseded" in refusal(revised)
    admin.patch("/targets/prod", plan_only=True)
    assert "plan-only" in refusal(plan)
    with proxying(site.server, lambda request, forward: forward(request)) as elsewhere:
        admin.patch("/targets/prod", plan_only=False, kubeconfig=elsewhere)
    assert "not compared with the cluster" in refusal(plan)
    assert names(site) == []


def test_accepted_unknowns_do_not_stop_an_apply(planned, author, bob):
    plan = planned()
    Plan.objects.update(has_unknowns=True)
    bob.review(plan, accept_unknown=True)
    assert applied(author, plan)["status"] == "done"


def test_a_terraform_plan_is_never_marked_as_applied(approved, author):
    change = {"actions": ["create"], "before": None, "after": {"input": "x"}}
    resource = {"address": "terraform_data.a", "type": "terraform_data", "name": "a"}
    changes = [{**resource, "mode": "managed", "change": change}]
    document = {"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {}}
    plan = approved([{**document, "resource_changes": changes}])
    refusal = author.post(f"/plans/{plan.pk}/apply")
    assert (refusal.status_code, "applied with Terraform" in refusal.text) == (409, True)
    assert author.get(f"/plans/{plan.pk}").json()["applied_at"] is None


def test_drift_stops_it_as_stale_and_shows_the_difference(site, approved, author):
    site.apply(config_map("a", mode="old"))
    plan = approved()
    site.apply(config_map("a", mode="hotfix"))
    versions = site.versions()

    apply = applied(author, plan)
    assert (apply["status"], apply["journal"], site.versions()) == ("stale", [], versions)
    (difference,) = apply["differences"]
    (field,) = difference["change"]["fields"]
    assert (difference["kind"], field["before"], field["after"]) == ("drift", "old", "hotfix")
    assert author.get(f"/plans/{plan.pk}").json()["state"] == "stale"
    assert "hotfix" in author.browser.get(f"/plans/{plan.pk}/applies/{apply['id']}").text

    site.apply(config_map("a", mode="old"))
    assert applied(author, plan)["status"] == "done"


def test_unrelated_churn_does_not_make_it_stale(site, approved, author):
    site.apply(deployment("web"))
    plan = approved([deployment("web", image="example.com/web:2")])
    progress = '{"status": {"replicas": 1}}'
    site.kubectl("patch", "deployment/web", "--subresource=status", "--type=merge", "-p", progress)
    site.kubectl("annotate", "deployment/web", "deployment.kubernetes.io/revision=7")
    site.apply(config_map("bystander"))
    apply = applied(author, plan)
    assert (apply["status"], apply["matches"]) == ("done", True)


def test_two_applies_on_one_target_take_turns(site, approved, author):
    first, second = approved(), approved([config_map("a", mode="other")])
    ids = [start(author, plan).json()["id"] for plan in (first, second)]
    assert start(author, first).status_code == 409

    execute(Apply.claim(ids[1]))
    assert (result(author, second)["status"], names(site)) == ("queued", [])
    with pytest.raises(IntegrityError), transaction.atomic():
        Apply.objects.update(status="running", locks_target=True)

    Apply.objects.update(not_before=None)
    run_jobs()
    assert [result(author, plan)["status"] for plan in (first, second)] == ["done", "stale"]
    assert site.get(THREE[0])["data"] == {"mode": "new"}


def test_a_rejection_while_it_waits_stops_it(site, approved, author, cara):
    plan = approved()
    start(author, plan)
    cara.review(plan, "reject", comment="Freeze.")
    run_jobs()
    assert result(author, plan)["message"] == "The plan was rejected. Nothing was written."
    assert names(site) == []


def test_a_rejection_of_the_same_input_stops_it_too(site, planned, approved, author, cara):
    plan, twin = approved(), planned()
    start(author, plan)
    cara.review(twin, "reject", comment="Freeze.")
    run_jobs()
    assert f"rejected by cara in plan {twin.pk}" in result(author, plan)["message"]
    assert (start(author, plan).status_code, names(site)) == (409, [])


def test_a_second_attempt_does_not_hide_what_the_first_wrote(site, approved, admin, author):
    def refuse_b(request, forward):
        is_refused = request.is_write and json.loads(request.body)["metadata"]["name"] == "b"
        return status(403, "no") if is_refused else forward(request)

    with proxying(site.server, refuse_b) as kubeconfig:
        admin.patch("/targets/prod", kubeconfig=kubeconfig)
        plan = approved()
        _, second = applied(author, plan), applied(author, plan)
    url = plan.get_absolute_url()
    attempts = author.get(f"{url}/applies").json()["items"]
    assert [(a["status"], a["writes"]) for a in attempts] == [("failed", 1), ("stale", 0)]
    assert "An earlier attempt wrote, or may have written, 1 object." in second["message"]
    assert author.get(url).json()["state"] == "partly-applied"
    for path in (url, f"{url}/applies/{second['id']}", f"{url}/record"):
        text = author.browser.get(path).text
        assert all(words in text for words in ("Partly applied", "Failed halfway", "Stale"))
        assert "nothing was written" not in text.lower()


@pytest.mark.parametrize(("answer", "state"), [(status(403, "no"), "failed"), (None, "unknown")])
def test_a_partial_failure_shows_what_was_written(site, approved, admin, author, answer, state):
    writes = []

    def fail_the_second_write(request, forward):
        writes.extend([request.path] if request.is_write else [])
        return answer if request.is_write and len(writes) == 2 else forward(request)

    with proxying(site.server, fail_the_second_write) as kubeconfig:
        admin.patch("/targets/prod", kubeconfig=kubeconfig)
        apply = applied(author, approved())
        sweep()
        run_jobs()
    assert (apply["status"], len(writes), names(site)) == ("failed", 2, ["a"])
    assert steps(apply) == [("a", "written"), ("b", state), ("c", "skipped")]


def test_a_worker_that_lost_its_lease_writes_no_more(site, approved, author, monkeypatch):
    from diffs.applying.execution import Execution

    perform = Execution.perform

    def stall_past_the_lease(execution, work):
        perform(execution, work)
        Apply.objects.update(lease_ends_at=timezone.now() - timedelta(hours=1))
        sweep()

    monkeypatch.setattr(Execution, "perform", stall_past_the_lease)
    apply = applied(author, approved())
    assert (apply["status"], names(site)) == ("failed", ["a"])
    assert steps(apply) == [("a", "unknown"), ("b", "skipped"), ("c", "skipped")]


def test_a_result_that_differs_from_the_plan_is_recorded(site, approved, admin, author):
    def meddle(request, forward):
        answer = forward(request)
        if request.is_write:
            site.apply(config_map("a", mode="meddled"), manager="operator")
        return answer

    with proxying(site.server, meddle) as kubeconfig:
        admin.patch("/targets/prod", kubeconfig=kubeconfig)
        apply = applied(author, approved(THREE[:1]))
    assert (apply["status"], apply["matches"]) == ("done", False)
    assert "data.mode" in apply["journal"][0]["message"]
    assert [plan["state"] for plan in author.get("/plans").json()["items"]] == ["applied-differs"]


def test_a_new_digest_key_stops_waiting_and_later_applies(approved, author, settings):
    check_keys()
    plan = approved()
    start(author, plan)
    settings.DIGEST_KEYS = ["k" * 40, *settings.DIGEST_KEYS]
    change_digest_key()
    run_jobs()
    assert result(author, plan)["message"] == f"{OLD_KEY} Nothing was written."
    assert start(author, plan).status_code == 409
    assert applied(author, approved())["status"] == "done"


def test_a_deletion_that_does_not_finish_ends_as_partial(site, approved, author, monkeypatch):
    monkeypatch.setenv("TOPOPLAN_DELETION_TIMEOUT", "1")
    held, kept = deployment("held"), marked(config_map("kept"), HELM_KEEP)
    held["metadata"]["finalizers"] = ["example.com/cleanup"]
    base = [held, kept, config_map("needed")]
    site.apply(*base)
    plan = approved([config_map("new")], base=base)
    apply = applied(author, plan)
    assert (apply["status"], names(site)) == ("partial", ["kept", "needed", "new"])
    assert steps(apply) == [
        ("new", "written"),
        ("held", "partial"),
        ("needed", "skipped"),
        ("kept", "skipped"),
    ]
    plan.refresh_from_db()
    assert (plan.apply_state, plan.applied_at) == ("partly-applied", None)


def test_a_plan_is_applied_by_the_rules_of_its_applier(site, author, bob):
    base = [config_map("c"), marked(config_map("kept"), HELM_KEEP)]
    site.apply(*base)
    options = {"namespace": site.namespace, "applier": "kubectl"}
    plan = author.plan(base[:1], base=base, target="prod", options=options)
    bob.review(plan)
    assert (applied(author, plan)["status"], names(site)) == ("done", ["c"])
