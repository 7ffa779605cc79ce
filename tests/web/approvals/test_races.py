"""Requests that arrive together, each on a database connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client

from dashboard.accounts import throttle
from dashboard.accounts.links import create_login_link
from dashboard.applies.models import Apply
from dashboard.audit.log import record
from dashboard.audit.verify import verify
from dashboard.plans.models import Plan
from dashboard.targets.models import Target
from dashboard.webhooks.models import Delivery
from tests.support.team import Member

pytestmark = pytest.mark.django_db(transaction=True)


def together(*acts):
    barrier = Barrier(len(acts))

    def run(act):
        try:
            barrier.wait()
            return act()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(acts)) as pool:
        return list(pool.map(run, acts))


def statuses(*acts):
    return sorted(response.status_code for response in together(*acts))


def test_one_person_approving_many_times_at_once_counts_once(admin, author):
    plan = author.plan(target=admin.add_target(required_approvals=2))
    clicks = [partial(Member("bob", "approver").review, plan) for _ in range(6)]
    assert statuses(*clicks) == [201, *[409] * 5]
    assert author.state_of(plan) == "pending"


def test_racing_approvals_decide_a_plan_exactly_once(admin, author):
    plan = author.plan(target=admin.add_target(required_approvals=3))
    admin.post("/webhooks", url="http://receiver.invalid/")  # No job runs, so nothing is sent.
    reviewers = [Member(f"reviewer{number}", "approver") for number in range(6)]
    answers = together(*(partial(reviewer.review, plan) for reviewer in reviewers))
    states = sorted(answer.json()["review_state"] for answer in answers)
    assert states == [*["approved"] * 4, *["pending"] * 2]
    assert Delivery.objects.count() == 1
    assert verify().problems == []


def test_a_rejection_wins_a_race_with_approvals(author, bob, cara, admin):
    plan = author.plan()
    rejection = partial(cara.review, plan, "reject", comment="No.")
    together(partial(bob.review, plan), rejection, partial(admin.override, plan))
    assert author.state_of(plan) == "rejected"


def test_a_plan_started_many_times_at_once_is_applied_once(admin, author, bob):
    plan = author.plan(target=admin.add_target())
    bob.review(plan)
    # No job runs, so no connection is made.
    Target.objects.update(source="kubeconfig")
    Plan.objects.update(uses_target_baseline=True)
    assert statuses(*[partial(author.post, f"/plans/{plan.pk}/apply")] * 6) == [202, *[409] * 5]
    assert Apply.objects.count() == 1


def test_the_chain_stays_linear_under_many_writers():
    def write():
        for _ in range(15):
            record("ann", "comment.added")

    def check():
        return [problem for _ in range(15) for problem in verify().problems]

    assert together(check, *[write] * 6)[0] == []
    verdict = verify()
    assert (verdict.entries, verdict.problems) == (90, [])


def test_a_link_opened_many_times_at_once_signs_in_once(author):
    link = create_login_link(author.user)
    assert statuses(*(partial(Client().post, link) for _ in range(6))) == [302, *[403] * 5]


def test_parallel_guesses_get_no_more_attempts():
    guess = partial(throttle.take_attempt, throttle.limits("192.0.2.1", "ann"))
    assert sum(together(*[guess] * 10)) == throttle.PER_NAME


def test_revisions_sent_at_once_make_one_line_of_revisions(author):
    plan = author.plan()
    assert statuses(*[partial(author.post, f"/plans/{plan.pk}/again")] * 4) == [202, *[409] * 3]


def test_twins_that_are_approved_and_rejected_at_once_both_end_rejected(admin, author, bob, cara):
    plan, twin = author.plan(target=admin.add_target()), author.plan(target="prod")
    together(partial(bob.review, plan), partial(cara.review, twin, "reject", comment="No."))
    assert [author.state_of(each) for each in (plan, twin)] == ["rejected", "rejected"]
