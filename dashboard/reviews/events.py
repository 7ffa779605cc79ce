"""Telling the webhooks about a plan."""

from typing import Any

from dashboard.audit.log import SYSTEM
from dashboard.core.web import public_url
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Plan
from dashboard.reviews.standing import Standing, standing_of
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
    }
    review = {"state": standing.state, **standing.authority()}
    announce(event, plan.target, {"plan": about, "review": review, **more})


def on_plan_finished(plan: Plan, **_: object) -> None:
    standing = standing_of(plan)
    if standing.state == "pending":
        notify(Event.NEEDS_REVIEW, plan, standing)
    elif standing.state == "approved":
        reason = "The target's policy asks for no approval of this plan."
        log(SYSTEM, "review.waived", plan, reason, digest=plan.digest)
        notify(Event.DECIDED, plan, standing, by=None, comment=reason)
