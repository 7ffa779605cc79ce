"""A plan has one state, and every place shows it."""

from importlib import import_module

import pytest
from django.apps import apps

from dashboard.applies.models import Apply
from dashboard.applies.worker import wrap_up
from dashboard.plans.models import Plan
from dashboard.plans.requests import PlanRequest
from dashboard.plans.services import submit
from dashboard.reviews import listing
from tests.support.clock import hours_later
from tests.support.pages import parse
from tests.support.team import Member, config_map, files

pytestmark = pytest.mark.django_db

NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}


def page(member, path):
    response = member.browser.get(path)
    assert response.status_code == 200, response.text
    return parse(response.content)


def attempt(plan, status, *steps, **fields):
    """Ends an apply as its worker would. test_apply.py does the same against a real cluster."""
    apply = Apply.objects.create(
        plan=plan, target=plan.target, started_by=plan.author, status=status, **fields
    )
    for position, state in enumerate(steps):
        apply.journal.create(position=position, address=f"o{position}", state=state)
    wrap_up(apply)


def listed(member, query):
    found = [plan["id"] for plan in member.get(f"/plans?{query}").json()["items"]]
    assert [plan.pk for plan in member.browser.get(f"/?{query}").context["plans"]] == found
    return found


@pytest.fixture
def plans(admin, author, bob):
    """One plan in each state that a finished plan can be brought to, by that state."""
    admin.add_target()
    names = "approved stale apply-failed partly-applied applied applied-differs manifests-only"
    made = {}
    for name in [*names.split(), "rejected", "superseded"]:
        made[name] = author.plan([config_map(name)], target="prod")
        if name in names.split():
            bob.review(made[name])
    bob.review(made["rejected"], "reject", comment="No.")
    made["pending"] = author.plan([config_map("later")], supersedes=made["superseded"].pk)
    attempt(made["stale"], "stale")
    attempt(made["apply-failed"], "failed", "failed", "pending")
    attempt(made["partly-applied"], "failed", "written", "failed")
    attempt(made["partly-applied"], "stale")
    attempt(made["applied"], "failed")
    attempt(made["applied"], "done", "written", matches=True)
    attempt(made["applied-differs"], "done", "written", matches=False)
    attempt(made["manifests-only"], "partial", "written")
    return made


LABELS = {
    "pending": "Needs review",
    "approved": "Approved",
    "rejected": "Rejected",
    "superseded": "Superseded",
    "stale": "Stale",
    "apply-failed": "Apply failed",
    "partly-applied": "Partly applied",
    "applied": "Applied",
    "applied-differs": "Applied, but differs",
    "manifests-only": "Manifests only",
}


def test_every_place_shows_the_same_state(plans, bob):
    rows = {row.all("a")[0]["href"]: row.all("td")[-1] for row in page(bob, "/").all("tbody tr")}
    for state, plan in plans.items():
        url, label = plan.get_absolute_url(), LABELS[state]
        detail, exported = page(bob, url), page(bob, f"{url}/export?format=html")
        assert bob.get(url).json()["state"] == state
        assert listed(bob, f"state={state}") == [plan.pk]
        assert rows[url].texts(".badge")[0] == label
        assert bool(rows[url].all(".success")) == (state in ("approved", "applied")), state
        assert detail.texts(".where .badge")[0] == detail.texts("#review .badge")[0] == label
        assert page(bob, f"{url}/record").texts(".facts .badge")[0] == label
        assert exported.texts(".where dd")[:2] == ["prod", "ann"]
        assert exported.texts(".where dd")[2].startswith(f"{label}, as of")
        markdown = bob.get(f"{url}/export?format=markdown").text
        assert f"**Target:** prod\n- **Author:** ann\n- **State:** {label}, as of" in markdown
        (outcome,) = detail.texts(".outcome")
        assert exported.texts(".outcome") == [outcome]
        assert ("Nothing blocks" in outcome) == (state in ("pending", "approved")), state


def test_after_its_approval_expires_only_a_usable_plan_waits_for_review(plans, bob):
    with hours_later(73):
        waiting = {item["id"] for item in bob.get("/reviews/awaiting").json()["items"]}
        expired = {plans[name].pk for name in ("approved", "apply-failed")}
        assert set(listed(bob, "state=expired")) == expired
    assert waiting == {*expired, plans["pending"].pk}


def test_an_upgrade_gives_stored_plans_what_new_plans_get(plans, author, bob):
    author.plan([config_map()], [config_map(), NAMESPACE], supersedes=bob.plan(title="Änd").pk)
    empty = {"risk": "", "search": "", "apply_state": "", "co_authors": []}
    empty |= {"first_revision": None, "superseded_by": None, "approval_announced": False}
    expected = list(Plan.objects.order_by("pk").values(*empty))
    Plan.objects.update(**empty)
    migration = import_module("dashboard.plans.migrations.0005_fill_revisions_risk_and_state")
    migration.fill(apps, None)
    assert list(Plan.objects.order_by("pk").values(*empty)) == expected


def test_unfinished_and_failed_plans_have_a_state_too(author):
    waiting, failed = (submit(author.user, PlanRequest(files([config_map()]))) for _ in "ab")
    author.post(f"/plans/{failed.pk}/cancel")
    assert listed(author, "state=planning") == [waiting.pk]
    assert listed(author, "state=failed") == [failed.pk]
    assert listed(author, "state=pending") == listed(author, "risk=none") == []
    assert page(author, "/").texts("tbody .badge") == ["Failed", "Planning"]


def test_the_list_shows_and_filters_by_the_worst_risk(author):
    harmless, grave = author.plan(), author.plan([config_map()], [config_map(), NAMESPACE])
    assert page(author, "/").texts("tbody .danger") == ["critical risk"]
    assert [plan["risk"] for plan in author.get("/plans").json()["items"]] == ["critical", None]
    assert listed(author, "risk=critical") == [grave.pk]
    assert listed(author, "risk=none&state=pending") == [harmless.pk]
    assert listed(author, "risk=critical&state=approved") == []
    for query in ("risk=dire", "state=green"):
        assert author.get(f"/plans?{query}").status_code == 422
        assert author.browser.get(f"/?{query}").status_code == 422


def test_a_filter_by_state_pages_through_every_match(author, bob, monkeypatch):
    monkeypatch.setattr(listing, "_BATCHES", (2, 8))
    made = [author.plan([config_map(f"c{n}")]) for n in range(7)]
    for plan in made[::3]:
        bob.review(plan)
    first = bob.get("/plans?state=approved&limit=2").json()
    rest = bob.get(first["next"].partition("/api/v1")[2]).json()
    assert [p["id"] for p in first["items"] + rest["items"]] == [p.pk for p in made[::-3]]
    assert rest["next"] is None

    monkeypatch.setattr(listing, "_BATCHES", (2,))
    (older,) = page(bob, f"/?state=approved&cursor={made[-1].pk}").all(".empty a")
    assert list(bob.browser.get(older["href"]).context["plans"]) == [made[3]]


def test_the_panel_counts_what_is_missing_and_lists_names_in_a_sentence(admin, author, bob, cara):
    plan = author.plan(target=admin.add_target(required_approvals=3))
    url = plan.get_absolute_url()
    assert "Needs 3 approvals." in page(bob, url).texts("#review")[0]
    bob.review(plan)
    cara.review(plan)
    assert "Has 2 of 3 approvals. Needs 1 more." in page(bob, url).texts("#review")[0]
    Member("dan", "approver").review(plan)
    assert "Approved by bob, cara and dan." in page(bob, url).texts("#review")[0]
    attempt(plan, "stale", authority={"basis": "reviews", "approved_by": ["bob", "cara", "dan"]})
    assert "approval of bob, cara and dan." in page(bob, f"{url}/record").text


def test_a_refusal_on_the_page_names_no_field_of_the_api(author, bob):
    plan = author.plan()
    Plan.objects.update(has_unknowns=True)
    form = {"decision": "approve", "digest": plan.digest}
    answer = bob.browser.post(f"/plans/{plan.pk}/reviews", form, headers={"HX-Request": "true"})
    assert parse(answer.content).text == (
        "Parts of this plan could not be predicted. Confirm that you accept them to go on."
    )


def test_a_superseded_plan_leads_to_its_successor_and_offers_no_revision(plans, author):
    old, newer = plans["superseded"], plans["pending"].get_absolute_url()
    attempt(old, "stale")
    url = old.get_absolute_url()
    for path in (url, f"{url}/applies/{old.applies.get().pk}"):
        document = page(author, path)
        assert newer in [link["href"] for link in document.all("main a")]
        assert not {"Revise", "Plan again"} & set(document.texts(".button"))
    for answer in (
        author.browser.post(f"{url}/again", follow=True),
        author.browser.get(f"{url}/again", follow=True),
        author.browser.get(f"/plans/new?supersedes={old.pk}", follow=True),
    ):
        assert answer.redirect_chain == [(newer, 302)]
        assert "has already been revised" in answer.text
