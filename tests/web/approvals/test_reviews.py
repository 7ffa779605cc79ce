import json
from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.accounts.demo import demo_users
from dashboard.audit.models import Entry
from dashboard.plans.models import Plan
from dashboard.plans.requests import PlanRequest
from dashboard.plans.services import submit
from dashboard.reviews.models import Review
from tests.support.clock import hours_later
from tests.support.team import Member, config_map, files

pytestmark = pytest.mark.django_db

KEPT, OTHER = config_map(mode="old"), config_map("other", mode="old")
MARKUP = '<img src=x onerror="alert(1)">'


def marked(plan, **columns):
    """The review rules read only these columns. The engine's tests cover how they are set."""
    Plan.objects.filter(pk=plan.pk).update(**columns)
    return plan


def approvals_until_approved(plan):
    for count in range(10):
        reviewer = Member(f"reviewer{count}", "approver")
        if reviewer.state_of(plan) == "approved":
            return count
        assert reviewer.review(plan, accept_unknown=True).status_code == 201
    return None


def test_a_plan_without_a_target_needs_one_approval(author, bob):
    plan = author.plan()
    assert author.state_of(plan) == "pending"
    answer = bob.review(plan, comment="Fine.")
    assert (answer.status_code, answer.json()["review_state"]) == (201, "approved")
    assert author.state_of(plan) == "approved"
    entry = Entry.objects.get(action="review.approved")
    assert (entry.actor, entry.reason, entry.facts["digest"]) == ("bob", "Fine.", plan.digest)


def test_nobody_approves_their_own_plan_through_any_token_or_page(author):
    plan = author.plan()
    for same_person in (Member("ann", "approver"), Member("ANN", "admin")):
        assert same_person.review(plan).status_code == 403
        form = {"decision": "approve", "digest": plan.digest}
        assert same_person.browser.post(f"/plans/{plan.pk}/reviews", form).status_code == 403
    assert author.state_of(plan) == "pending"


def test_a_token_with_a_lower_role_cannot_approve(author, bob):
    assert Member("bob", "planner").review(author.plan()).status_code == 403


def test_an_approval_is_bound_to_the_digest(author, bob):
    plan, other = author.plan(), author.plan([OTHER])
    for digest in (other.digest, plan.effect_digest, ""):
        assert bob.review(plan, digest=digest).status_code == 409
    bob.review(plan)
    assert author.state_of(marked(plan, digest=other.digest)) == "pending"


def test_an_unfinished_plan_cannot_be_reviewed(author, bob):
    plan = submit(author.user, PlanRequest(files([KEPT])))
    assert bob.review(plan).status_code == 409


def test_one_person_counts_once(admin, author, bob, cara):
    plan = author.plan(target=admin.add_target(required_approvals=2))
    assert bob.review(plan).json()["review_state"] == "pending"
    assert Member("bob", "approver").review(plan).status_code == 409
    assert cara.review(plan).json()["review_state"] == "approved"


def test_a_rejection_needs_a_reason_outweighs_approvals_and_is_final(admin, author, bob, cara):
    plan = author.plan()
    bob.review(plan)
    assert cara.review(plan, "reject", comment="  ").status_code == 422
    assert cara.review(plan, "reject", comment="Not today.").json()["review_state"] == "rejected"
    assert admin.review(plan).status_code == admin.override(plan).status_code == 409


def test_only_the_targets_groups_approve(admin, author, bob):
    member = Member("sam", "approver", ["sre"])
    plan = author.plan(target=admin.add_target(approver_groups=["sre"]))
    assert bob.review(plan).status_code == admin.review(plan).status_code == 403
    assert member.review(plan).json()["review_state"] == "approved"


@pytest.mark.parametrize("change", [{"groups": []}, {"role": "planner"}, {"is_active": False}])
def test_an_approval_ends_with_the_right_to_give_it(admin, author, change):
    member = Member("sam", "approver", ["sre"])
    plan = author.plan(target=admin.add_target(approver_groups=["sre"]))
    member.review(plan)
    assert admin.patch("/users/sam", **change).status_code == 200
    assert author.state_of(plan) == "pending"


def test_approvals_expire_and_can_be_renewed(admin, author, bob):
    plan = author.plan(target=admin.add_target(approval_hours=4))
    bob.review(plan)
    with hours_later(3):
        assert author.state_of(plan) == "approved"
        admin.patch("/targets/prod", approval_hours=2)
        assert author.state_of(plan) == "expired"
    with hours_later(5):
        admin.patch("/targets/prod", approval_hours=100)
        assert author.state_of(plan) == "expired"
        assert bob.review(plan).json()["review_state"] == "approved"


@pytest.mark.parametrize(
    ("base", "columns", "needed"),
    [
        ([KEPT], {}, 1),
        ([KEPT, OTHER], {}, 2),
        ([KEPT], {"summary": {"replace": 1}}, 2),
        ([KEPT], {"rollout_count": 1}, 3),
        ([KEPT], {"has_unknowns": True}, 3),
    ],
)
def test_destructive_plans_need_more_approvals(admin, author, base, columns, needed):
    target = admin.add_target(approvals_for_deletions=2, approvals_for_rollouts=3)
    plan = marked(author.plan(base=base, target=target), **columns)
    assert approvals_until_approved(plan) == needed


@pytest.mark.parametrize(
    ("request_", "needed"),
    [
        ({"desired": [KEPT]}, 0),
        ({"desired": [OTHER]}, 1),
        ({"desired": [KEPT], "options": {"strategy": "two-way"}}, 1),
        ({"desired": [OTHER], "current": [OTHER]}, 2),
        ({"desired": [OTHER], "base": [OTHER], "live": False}, 2),
    ],
)
def test_a_waiver_covers_only_no_changes_against_the_target(admin, author, request_, needed):
    settings = {"snapshot": json.dumps(KEPT), "approvals_for_deletions": 2}
    plan = author.plan(target=admin.add_target(waive_no_changes=True, **settings), **request_)
    assert approvals_until_approved(plan) == needed
    assert Entry.objects.filter(action="review.waived").exists() == (needed == 0)
    with hours_later(73):
        assert author.state_of(plan) == "expired"


def test_a_longer_lifetime_revives_no_waiver(admin, author):
    plan = author.plan(target=admin.add_target(required_approvals=0, approval_hours=4))
    admin.patch("/targets/prod", approval_hours=100)
    with hours_later(3):
        assert author.state_of(plan) == "approved"
    with hours_later(5):
        assert author.state_of(plan) == "expired"


def test_unpredicted_parts_must_be_accepted(admin, author, bob):
    plan = marked(author.plan(target=admin.add_target(required_approvals=0)), has_unknowns=True)
    assert author.state_of(plan) == "pending"
    for refusal in (bob.review(plan), admin.override(plan)):
        assert (refusal.status_code, refusal.json()["field"]) == (422, "accept_unknown")
    assert "I accept the parts" in bob.browser.get(plan.get_absolute_url()).text
    assert bob.review(plan, accept_unknown=True).json()["review_state"] == "approved"


def test_an_override_needs_a_reason_and_is_marked_wherever_the_plan_shows(admin, author, bob):
    plan = author.plan(target=admin.add_target(required_approvals=2))
    assert bob.override(plan).status_code == 403
    assert admin.override(plan, reason="").status_code == 422
    assert admin.override(plan, reason=MARKUP).json()["review_state"] == "approved"
    url = plan.get_absolute_url()
    pages = ["/", url, f"{url}/record", f"{url}/change?address=ConfigMap/default/settings"]
    for page in [*pages, f"{url}/export?format=html", f"{url}/export?format=markdown"]:
        text = bob.browser.get(page).text
        assert "emergency override" in text.lower(), page
        assert "<img src=x" not in text, page
        assert "&lt;img src=x" in text or page == "/"  # The list has the mark without its reason.
    assert MARKUP in bob.get(f"/plans/{plan.pk}").json()["override_reason"]
    assert bob.get(f"/targets/prod/approvals/{plan.digest}").json()["basis"] == "override"
    with hours_later(73):
        assert author.state_of(plan) == "expired"
        assert "Emergency override" in Member("viv", "viewer").browser.get("/").text


def test_a_revision_drops_approvals(author, bob, cara):
    first = author.plan()
    bob.review(first)
    second = author.plan(supersedes=first.pk)
    assert (author.state_of(first), author.state_of(second)) == ("superseded", "pending")
    assert cara.review(first).status_code == 409
    assert second.get_absolute_url() in bob.browser.get(first.get_absolute_url()).text


def test_each_reviewer_sees_what_differs_from_the_revision_they_saw(author, bob, cara):
    first = author.plan([config_map(mode="one"), OTHER, config_map("dropped")])
    bob.review(first, "reject", comment="No.")
    second = author.plan([config_map(mode="two"), OTHER], supersedes=first.pk)
    third = author.plan([config_map(mode="two"), OTHER, config_map("new")], supersedes=second.pk)

    def seen_by(member):
        found = member.get(f"/plans/{third.pk}/revision").json()
        return found["compared_with"], {
            d["address"].split("/")[-1]: d for d in found["differences"]
        }

    earlier, differences = seen_by(bob)
    assert (earlier, differences.keys()) == (first.pk, {"settings", "dropped", "new"})
    (field,) = differences["settings"]["change"]["fields"]
    assert (field["before"], field["after"]) == ("one", "two")
    earlier, differences = seen_by(cara)
    assert (earlier, differences.keys()) == (second.pk, {"new"})
    assert "no longer in the plan" in bob.browser.get(f"/plans/{third.pk}/revision").text


def test_a_revision_that_changes_only_a_secret_is_not_called_the_same(author, bob):
    def secret(value):
        metadata = {"name": "db"}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": value}

    first = author.plan([secret({"password": "first-hunter2"})])
    second = author.plan([secret({"password": "second-hunter2"})], supersedes=first.pk)
    page = bob.browser.get(f"/plans/{second.pk}/revision").text
    assert "hidden values" in page
    assert "hunter2" not in page


def test_the_inbox_lists_what_one_can_still_approve(admin, author, bob, cara):
    Member("sam", "approver", ["sre"])
    pair = admin.add_target("pair", required_approvals=2)
    waiting = [author.plan(), author.plan(target=pair)]
    cara.review(waiting[1])
    bob.plan([config_map("own")])
    author.plan(target=admin.add_target("guarded", approver_groups=["sre"]))
    bob.review(author.plan(target=pair))
    cara.review(author.plan())
    cara.review(author.plan([OTHER]), "reject", comment="No.")
    waiting.append(author.plan(supersedes=author.plan().pk))

    first = bob.get("/reviews/awaiting?limit=2").json()
    rest = bob.get(first["next"].partition("/api/v1")[2]).json()
    assert [item["id"] for item in first["items"] + rest["items"]] == [p.pk for p in waiting[::-1]]
    assert rest["next"] is None
    assert list(bob.browser.get("/reviews").context["plans"]) == waiting[::-1]
    assert author.get("/reviews/awaiting").json()["items"] == []


def test_comments_go_on_the_plan_or_on_a_change_and_stay_text(author, bob):
    plan, address = author.plan(), "ConfigMap/default/settings"
    path = f"/plans/{plan.pk}/comments"
    assert bob.post(path, text=MARKUP).status_code == 201
    assert bob.post(path, text="Why?", address="Pod/default/absent").status_code == 422
    assert bob.post(path, text="x" * 5001).status_code == 422
    thread = author.browser.post(
        f"{path}?address={address}", {"text": MARKUP}, headers={"HX-Request": "true"}
    )
    found = [(c["author"], c["address"]) for c in bob.get(path).json()["items"]]
    assert found == [("bob", ""), ("ann", address)]
    pages = (plan.get_absolute_url(), f"/plans/{plan.pk}/record", "/audit")
    for response in (thread, *map(bob.browser.get, pages)):
        assert "&lt;img src=x" in response.text
        assert "<img src=x" not in response.text


def test_a_ticket_is_a_web_link_set_by_the_author_or_an_approver(author):
    plan, link = author.plan(), "https://tickets.example.com/CHG-1"

    def put(member, ticket):
        return member.call("PUT", f"/plans/{plan.pk}/ticket", {"ticket": ticket}).status_code

    assert put(author, "javascript:alert(1)") == 422
    assert put(Member("pat", "planner"), link) == 403
    assert put(author, link) == 204
    assert f'href="{link}"' in author.browser.get(f"/plans/{plan.pk}/record").text


def test_a_decision_is_not_stored_if_it_cannot_be_audited(author, bob):
    plan = author.plan()
    with mock.patch.object(Entry, "save", side_effect=RuntimeError):
        assert bob.review(plan).status_code == 500
    assert not Review.objects.exists()


def test_a_longer_list_of_plans_takes_no_more_queries(admin, author, bob):
    def queries():
        bob.review(author.plan(target=admin.add_target(f"t{Plan.objects.count()}")))
        browser = bob.browser
        with CaptureQueriesContext(connection) as captured:
            browser.get("/")
        return len(captured)

    assert queries() == queries() == queries()


def test_one_newcomer_tries_both_sides_of_a_review_in_the_demo(client, settings):
    settings.DEMO = True
    example_author, newcomer = demo_users()
    example = Member(example_author.username, "planner").plan()
    own = Member(newcomer.username, "planner").plan([OTHER])
    client.force_login(newcomer)

    def approve(plan):
        form = {"decision": "approve", "digest": plan.digest}
        return client.post(f"/plans/{plan.pk}/reviews", form).status_code

    assert (approve(example), approve(own)) == (302, 403)
    assert "Review it as demo-author" in client.get(own.get_absolute_url()).text
    back = client.post("/account/switch", {"next": own.get_absolute_url()})
    assert (back.url, approve(own)) == (own.get_absolute_url(), 302)
