"""Tells webhooks, and receivers of `plan_announced`, what has happened to a plan."""

from typing import Any

from django.db import transaction

from dashboard.audit.log import SYSTEM
from dashboard.core.jobs.sweeper import every
from dashboard.core.web import public_url
from dashboard.plans.lifecycle import lock, log
from dashboard.plans.models import Plan
from dashboard.reviews.signals import plan_announced
from dashboard.reviews.standing import Standing, standing_of, standings
from dashboard.reviews.states import needs_review, state_of
from dashboard.webhooks.models import Event
from dashboard.webhooks.services import announce


def notify(event: Event, plan: Plan, standing: Standing, **more: Any) -> None:
    about = {
        "id": plan.pk,
        "title": plan.title,
        "url": public_url(plan.get_absolute_url()),
        "author": plan.author.username,
        "target": plan.target.name if plan.target else None,
        "ticket": plan.ticket or None,
        "digest": plan.digest,
        "summary": plan.summary,
        "blocked": plan.blocked,
        "risk": plan.risk or None,
        "state": state_of(plan, standing).value,
    }
    review = {"state": standing.state, **standing.authority()}
    data = {"plan": about, "review": review, **more}
    announce(event, plan.target, data)
    plan_announced.send(Plan, event=event, plan=plan, standing=standing, data=data)


def notify_decided(plan: Plan, standing: Standing, by: str | None, comment: str) -> None:
    """Announce a decision, and note an approval so that its end is announced too."""
    if standing.state == "approved":
        Plan.objects.filter(pk=plan.pk).update(approval_announced=True)
    notify(Event.DECIDED, plan, standing, by=by, comment=comment)


def on_plan_finished(plan: Plan, **_: object) -> None:
    standing = standing_of(plan)
    if needs_review(plan, standing):
        notify(Event.NEEDS_REVIEW, plan, standing, reason=standing.refusal)
    elif standing.state == "approved":
        reason = "The target's policy asks for no approval of this plan."
        log(SYSTEM, "review.waived", plan, reason, digest=plan.digest)
        notify_decided(plan, standing, None, reason)


@every(15)
def announce_ended_approvals() -> None:
    """Ask for review again when an approval expires, a reviewer leaves or the policy tightens."""
    announced = Plan.objects.filter(approval_announced=True)
    for pk, seen in standings(announced.select_related("target")).items():
        if seen.state == "approved":
            continue
        with transaction.atomic():
            lock(pk)
            # Another scheduler, or a new approval, may have come first.
            plan = announced.filter(pk=pk).first()
            if plan and (standing := standing_of(plan)).state != "approved":
                announced.filter(pk=pk).update(approval_announced=False)
                if needs_review(plan, standing):
                    notify(Event.NEEDS_REVIEW, plan, standing, reason=standing.refusal)
