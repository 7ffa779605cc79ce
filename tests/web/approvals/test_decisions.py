"""A decision belongs to the input. Each rule is tried through the pages and through REST."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.audit.models import Entry
from dashboard.plans.models import Plan
from dashboard.plans.requests import PlanRequest
from dashboard.plans.retention import delete_old_plans
from dashboard.plans.services import submit
from dashboard.reviews.events import announce_ended_approvals
from dashboard.reviews.models import Review
from dashboard.reviews.signals import plan_announced
from dashboard.targets.models import Target
from dashboard.webhooks.models import Delivery
from tests.support.clock import hours_later
from tests.support.jobs import run_jobs
from tests.support.pages import parse
from tests.support.team import Member, config_map, files

pytestmark = pytest.mark.django_db

REASON = "Not during the sale."
OTHER = [config_map(mode="other")]


class Rest:
    def decide(self, member, plan, decision="approve", comment=""):
        if decision == "override":
            return member.override(plan, comment).status_code
        return member.review(plan, decision, comment=comment).status_code

    def again(self, member, plan):
        return self._made(member.post(f"/plans/{plan.pk}/again").json()["id"])

    def apply(self, member, plan):
        return member.post(f"/plans/{plan.pk}/apply").status_code

    def _made(self, plan_id):
        run_jobs()
        return Plan.objects.get(pk=plan_id)


class Pages(Rest):
    """Answers with the status that REST gives for the same result."""

    def decide(self, member, plan, decision="approve", comment=""):
        form = {"decision": decision, "digest": plan.digest, "comment": comment}
        status = member.browser.post(f"/plans/{plan.pk}/reviews", form).status_code
        return 201 if status == 302 else status

    def again(self, member, plan):
        return self._made(member.browser.post(f"/plans/{plan.pk}/again").url.split("/")[-1])

    def apply(self, member, plan):
        status = member.browser.post(f"/plans/{plan.pk}/apply").status_code
        return 202 if status == 302 else status


@pytest.fixture(params=[Rest(), Pages()], ids=["rest", "pages"])
def via(request):
    return request.param


@pytest.fixture
def plan(admin, author):
    return author.plan(target=admin.add_target())


@pytest.fixture
def announced():
    heard = []

    def listen(event, plan, standing, **_):
        heard.append((event, plan.pk, standing.state))

    plan_announced.connect(listen)
    yield heard
    plan_announced.disconnect(listen)


def read(member, path):
    return " ".join(parse(member.browser.get(path).content).all("main")[0].text.split())


def gate(member, plan):
    return member.get(f"/targets/prod/approvals/{plan.intent_digest}")


def inbox(member):
    listed = [item["id"] for item in member.get("/reviews/awaiting").json()["items"]]
    assert [plan.pk for plan in member.browser.get("/reviews").context["plans"]] == listed
    return listed


def pretend_live():
    """Lets an apply start. No job may run afterwards, since there is no cluster."""
    Target.objects.update(source="kubeconfig")
    Plan.objects.update(uses_target_baseline=True)


@pytest.mark.parametrize("how", ["again", "afresh"])
def test_a_rejection_and_its_comments_follow_the_input(via, how, plan, author, bob, cara):
    bob.post(f"/plans/{plan.pk}/comments", text="Who asked?")
    bob.post(f"/plans/{plan.pk}/comments", text="Why new?", address="ConfigMap/default/settings")
    via.decide(bob, plan, "reject", REASON)
    later = via.again(author, plan) if how == "again" else author.plan(target="prod")

    url = later.get_absolute_url()
    for text in (read(cara, url), read(cara, f"{url}/record")):
        assert f"rejected the same input in plan {plan.pk}" in text
        assert REASON in text
        assert "Who asked?" in text
    assert "Nothing blocks" not in read(cara, url)
    assert "Why new?" in read(cara, f"{url}/record")
    for listing in ("/", "/reviews"):
        assert "Needs review Input rejected by bob" in read(cara, listing)
    shown = cara.get(url).json()
    assert (shown["review_state"], shown["rejection"]["reason"]) == ("pending", REASON)
    assert [c["plan"] for c in cara.get(f"{url}/comments").json()["items"]] == [plan.pk] * 2
    assert "rejected by bob" in gate(cara, later).json()["detail"]

    assert via.decide(cara, later) == 201
    assert gate(cara, later).json()["plan"] == later.pk
    assert cara.get(url).json()["rejection"] is None
    assert REASON in read(cara, f"{url}/record")


def test_a_rejection_of_a_twin_stops_the_page_the_gate_and_apply(via, plan, author, bob, cara):
    twin = author.plan(target="prod")
    via.decide(bob, plan)
    via.decide(cara, twin, "reject", REASON)
    pretend_live()
    assert (author.state_of(plan), gate(author, plan).status_code) == ("rejected", 404)
    assert via.apply(author, plan) == 409
    assert via.decide(Member("dan", "approver"), plan) == 409
    text = read(author, plan.get_absolute_url())
    assert (REASON in text, "Apply to prod" in text) == (True, False)
    assert Entry.objects.get(action="review.input-rejected").plan == str(plan.pk)


def test_a_twin_is_closed_even_if_its_workers_clock_was_ahead(plan, author, bob, cara):
    bob.review(plan)
    Plan.objects.update(finished_at=timezone.now() + timedelta(minutes=5))
    cara.review(author.plan(target="prod"), "reject", comment=REASON)
    assert author.state_of(plan) == "rejected"


def test_a_rejection_leaves_other_inputs_and_other_targets_alone(via, plan, admin, author, bob):
    others = [author.plan(OTHER, target="prod"), author.plan(target=admin.add_target("test"))]
    via.decide(bob, plan, "reject", REASON)
    for other in (*others, author.plan()):
        assert author.state_of(other) == "pending"
        assert REASON not in read(author, other.get_absolute_url())


def test_a_corrected_revision_shows_the_rejection_but_is_not_held_by_it(plan, admin, author, bob):
    bob.review(plan, "reject", comment=REASON)
    revision = author.plan(OTHER, supersedes=plan.pk)
    text = read(admin, revision.get_absolute_url())
    assert (f"an earlier revision, plan {plan.pk}" in text, REASON in text) == (True, True)
    assert admin.override(revision).status_code == 201


def test_only_reviewers_set_a_rejection_aside(via, admin, author, bob, cara):
    plan = author.plan(target=admin.add_target(required_approvals=0))
    via.decide(bob, plan, "reject", REASON)
    later = via.again(author, plan)
    assert (author.state_of(later), gate(author, later).status_code) == ("pending", 404)
    assert via.decide(admin, later, "override", "The site is down.") == 409
    assert via.decide(cara, later) == 201
    assert author.state_of(via.again(author, later)) == "approved"


def test_too_few_approvals_do_not_set_a_rejection_aside(via, admin, author, bob, cara):
    plan = author.plan(target=admin.add_target(required_approvals=2))
    via.decide(bob, plan, "reject", REASON)
    later = via.again(author, plan)
    via.decide(cara, later)
    assert via.decide(admin, later, "override", "The site is down.") == 409


@pytest.mark.parametrize("fault", ["syntax error", "cancelled"])
def test_a_revision_that_fails_leaves_the_plan_approved(via, fault, plan, author, bob):
    via.decide(bob, plan)
    # An upload this large is first read by the worker.
    broken = [("big.yaml", b"#" * 300_000 + b"\nkind: [")]
    upload = broken if fault == "syntax error" else files(OTHER)
    failing = submit(author.user, PlanRequest(upload, supersedes=plan.pk))
    assert author.state_of(plan) == "approved"
    assert "is being made" in read(bob, plan.get_absolute_url())
    if fault == "cancelled":
        author.post(f"/plans/{failing.pk}/cancel")
    run_jobs()
    assert author.get(f"/plans/{failing.pk}").json()["state"] == "failed"
    assert (author.state_of(plan), gate(author, plan).status_code) == ("approved", 200)
    assert not Entry.objects.filter(action="plan.superseded").exists()
    pretend_live()
    assert via.apply(author, plan) == 202


@pytest.mark.parametrize("revised", ["good", "failed"])
def test_a_later_revision_supersedes_the_good_plan_past_a_failed_one(revised, plan, author, bob):
    bob.review(plan)
    failed = submit(author.user, PlanRequest(files(OTHER), supersedes=plan.pk))
    author.post(f"/plans/{failed.pk}/cancel")
    third = author.plan(OTHER, supersedes=(plan if revised == "good" else failed).pk)
    for earlier in (plan, failed):
        assert author.get(f"/plans/{earlier.pk}").json()["superseded_by"] == third.pk
        refusal = author.post(f"/plans/{earlier.pk}/again")
        assert (refusal.status_code, refusal.json()["newer_revision"]) == (409, third.pk)
    assert gate(author, plan).status_code == 404
    assert bob.get(f"/plans/{third.pk}/revision").json()["compared_with"] == plan.pk


@pytest.mark.parametrize("how", ["revised", "edited twice", "copied", "edited and copied"])
def test_nobody_approves_content_that_they_submitted(via, how, admin, author, bob, cara):
    plan = first = bob.plan(target=admin.add_target())
    if how == "revised":
        plan = author.plan(supersedes=first.pk)
    if how.startswith("edited"):
        plan = author.plan(OTHER, supersedes=first.pk)
    if how == "edited twice":
        plan = author.plan([config_map(mode="third")], supersedes=plan.pk)
    if how.endswith("copied"):
        plan = author.plan(OTHER if "edited" in how else None, target="prod")

    assert via.decide(bob, plan) == 403
    assert plan.pk not in inbox(bob)
    document = parse(bob.browser.get(plan.get_absolute_url()).content)
    assert "so you cannot approve it" in document.texts("#review")[0]
    assert "Approve" not in document.texts("button")
    assert via.decide(cara, plan) == 201
    assert via.decide(bob, plan, "reject", REASON) == 201


def test_a_stored_approval_of_ones_own_content_does_not_count(admin, author, bob):
    plan = author.plan(supersedes=bob.plan(target=admin.add_target()).pk)
    ends = timezone.now() + timedelta(hours=1)
    plan.reviews.create(reviewer=bob.user, decision="approve", digest=plan.digest, expires_at=ends)
    assert (author.state_of(plan), gate(author, plan).status_code) == ("pending", 404)


def test_an_approval_outlasts_its_reviewer_planning_the_same_files(plan, author, bob):
    bob.review(plan)
    bob.plan(target="prod")
    assert author.state_of(plan) == "approved"


def test_an_expired_plan_returns_to_the_inbox_and_is_announced_once(via, plan, admin, bob):
    admin.patch("/targets/prod", approval_hours=1)
    via.decide(bob, plan)
    admin.post("/webhooks", url="http://127.0.0.1:1/")  # No job runs, so nothing is sent.
    announce_ended_approvals()
    assert (inbox(bob), Delivery.objects.count()) == ([], 0)
    with hours_later(2):
        announce_ended_approvals()
        announce_ended_approvals()
        assert inbox(bob) == [plan.pk]
        message = json.loads(Delivery.objects.get().body)
        assert message["type"] == "plan.needs_review"
        assert message["data"]["plan"]["state"] == "expired"
        assert via.decide(bob, plan) == 201
        assert inbox(bob) == []


def test_a_long_approval_that_expires_is_in_the_inbox_although_the_plan_is_old(plan, admin, bob):
    bob.review(plan)
    Plan.objects.update(finished_at=timezone.now() - timedelta(days=90))
    Review.objects.update(expires_at=timezone.now())
    assert inbox(bob) == [plan.pk]


@pytest.mark.parametrize(
    ("path", "change"),
    [("/users/bob", {"is_active": False}), ("/targets/prod", {"required_approvals": 2})],
)
def test_any_end_of_an_approval_asks_for_review_again(path, change, plan, admin, bob, announced):
    bob.review(plan)
    admin.patch(path, **change)
    announce_ended_approvals()
    assert announced == [
        ("plan.decided", plan.pk, "approved"),
        ("plan.needs_review", plan.pk, "pending"),
    ]


def test_plans_that_nobody_should_review_are_not_announced(plan, admin, author, bob, announced):
    bob.review(plan)
    bob.review(author.plan(OTHER, supersedes=plan.pk), "reject", comment=REASON)
    author.plan(target=admin.add_target("open", required_approvals=0))
    announced.clear()
    with hours_later(73):
        announce_ended_approvals()
        assert (announced, inbox(bob)) == ([], [])


def test_the_signal_tells_of_every_plan_that_a_rejection_closes(plan, author, bob, announced):
    twin = author.plan(target="prod")
    bob.review(twin, "reject", comment=REASON)
    assert announced == [
        ("plan.needs_review", twin.pk, "pending"),
        ("plan.decided", twin.pk, "rejected"),
        ("plan.decided", plan.pk, "rejected"),
    ]


@pytest.mark.parametrize(("cause", "state"), [("server", "outdated"), ("snapshot", "expired")])
def test_the_page_does_not_call_approved_what_the_gate_refuses(cause, state, admin, author):
    admin.add_target(snapshot=json.dumps(OTHER), waive_no_changes=True)
    plan = author.plan(OTHER, target="prod")
    assert gate(author, plan).status_code == 200
    column = "server_changed_at" if cause == "server" else "snapshot_at"
    Target.objects.update(**{column: timezone.now()})
    reason = gate(author, plan).json()["detail"].partition(". ")[2]
    assert reason.endswith("Plan again.")
    assert reason in read(author, plan.get_absolute_url())
    assert author.get(f"/plans/{plan.pk}").json()["state"] == state


def test_retention_keeps_a_rejection_as_long_as_a_plan_that_it_holds(plan, author, bob, settings):
    settings.RETENTION_DAYS, long_ago = 1, timezone.now() - timedelta(days=2)
    bob.review(plan, "reject", comment=REASON)
    Plan.objects.update(finished_at=long_ago)
    Review.objects.update(created_at=long_ago)
    later = author.plan(supersedes=plan.pk)
    delete_old_plans()
    assert REASON in read(bob, later.get_absolute_url())
    Plan.objects.update(finished_at=long_ago)
    delete_old_plans()
    delete_old_plans()
    assert not Plan.objects.exists()
