"""A target's page, the history of an object, and how many queries they and the inbox make."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.applies.models import Apply
from dashboard.drift.models import Drift, DriftedObject
from dashboard.repositories.models import Check, PullRequest, Repository
from dashboard.targets.models import Target
from diffs.report.yaml_lines import to_yaml
from tests.support.rules import rule
from tests.support.stored_plans import copy_plan
from tests.support.team import Member, config_map

pytestmark = pytest.mark.django_db

ADDRESS = "ConfigMap/default/settings"


def merged(target, number, plan=None, at=None):
    repository, _ = Repository.objects.get_or_create(name="infra")
    pull = PullRequest.objects.create(
        repository=repository,
        number=number,
        title=f"Pull {number}",
        state="merged",
        merged_by="mel",
        ended_at=at or timezone.now(),
    )
    Check.objects.create(pull=pull, target=target, plan=plan)


def test_a_viewer_sees_what_waits_and_what_happened(admin, author, bob):
    admin.add_target(rules=rule("warn", "change.name == '<i>'"))
    waiting, approved, rejected = (
        author.plan([config_map(mode=mode)], target="prod", title=f"<i>{mode}") for mode in "abc"
    )
    author.plan(target=admin.add_target("other"))
    bob.review(rejected, "reject", comment="No."), bob.review(approved)
    merged(approved.target, 7, approved)
    facts = {"started_by": author.user, "status": "done", "finished_at": timezone.now()}
    Apply.objects.create(plan=approved, target=approved.target, **facts)
    page = Member("vic", "viewer").browser.get("/targets/prod")
    assert page.context["plans"] == [waiting]
    assert [(one.label, one.by) for one in page.context["happenings"]] == [
        ("Applied", "ann"),
        ("Merged", "mel"),
        ("Approved", "bob"),
        ("Rejected", "bob"),
    ]
    assert "infra#7" in page.text
    assert "<i>" not in page.text
    assert "/edit" not in page.text


def test_the_timeline_pages_without_losing_equal_times(admin, author):
    target, now = Target.objects.get(name=admin.add_target()), timezone.now()
    for number in range(45):
        merged(target, number, at=now - timedelta(seconds=number // 3))
    seen, query = [], ""
    while query is not None:
        context = author.browser.get(f"/targets/prod{query}").context
        seen += [one.title for one in context["happenings"]]
        query = context["earlier"] and f"?before={context['earlier']}"
    assert sorted(seen) == sorted(f"Pull {number}" for number in range(45))
    assert author.browser.get("/targets/prod?before=soon").status_code == 422


def test_an_objects_history_has_only_the_plans_that_change_it(admin, author):
    admin.add_target()
    versions = [[config_map(mode=mode), config_map("other")] for mode in "aab"]
    created = author.plan(versions[0], target="prod")
    author.plan(versions[1], versions[0], target="prod")
    updated = author.plan(versions[2], versions[1], target="prod")
    author.plan(versions[2], target=admin.add_target("elsewhere"))
    items = author.get(f"/targets/prod/history?address={ADDRESS}").json()["items"]
    assert [(item["plan"], item["change"]["action"]) for item in items] == [
        (updated.pk, "update"),
        (created.pk, "create"),
    ]
    page = author.browser.get(f"/targets/prod/history?address={ADDRESS}").text
    assert "data.mode: &quot;a&quot; → &quot;b&quot;" in page
    assert author.browser.get("/targets/prod/history?q=SETT+map").context["found"] == [ADDRESS]
    admin.post(f"/plans/{updated.pk}/erase", reason="x")
    assert len(author.get(f"/targets/prod/history?address={ADDRESS}").json()["items"]) == 1


def test_a_target_named_new_has_a_page_too(admin):
    target = Target.objects.get(name=admin.add_target("new"))
    assert admin.browser.get(target.get_absolute_url()).context["target"] == target


def test_the_number_of_queries_does_not_grow_with_the_plans(admin, author, bob):
    """Most plans are waived, since each waiver once took queries of its own."""
    asking = rule("require", "change.name == 'db'", group="dba")
    Member("dana", "approver", ["dba"])
    admin.add_target(snapshot=to_yaml(config_map(mode="a")), waive_no_changes=True, rules=asking)
    waived = author.plan([config_map(mode="a")], target="prod")
    Target.objects.update(source="in-cluster")
    drift = Drift.objects.create(target=waived.target, checked_at=timezone.now())

    def grow(plans, others):
        copy_plan(waived, plans)
        Target.objects.update(source="snapshot")
        for number in range(others):
            plan = author.plan([config_map(mode=f"{plans}-{number}")], target="prod")
            bob.review(plan)
            merged(plan.target, plans + number, plan)
            DriftedObject.objects.create(drift=drift, address=str(number), since=timezone.now())
            author.plan([config_map("db", mode=f"{plans}-{number}")], target="prod")
            admin.add_target(f"t{plans}-{number}")
        Target.objects.filter(name="prod").update(source="in-cluster")

    def queries():
        counts = {}
        for path in ("/reviews", "/targets", "/targets/prod", f"/targets/prod/history?{query}"):
            with CaptureQueriesContext(connection) as made:
                assert bob.browser.get(path).status_code == 200
            counts[path] = len(made)
        return counts

    query = f"address={ADDRESS}"
    grow(300, 1)
    bob.browser.get("/targets")  # Signs in.
    few = queries()
    grow(4700, 3)
    assert queries() == few
    assert max(few.values()) <= 35, few
