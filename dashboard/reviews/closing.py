"""Ends the review of a plan whose pull request has ended or moved on."""

from django.db import transaction

from dashboard.audit.log import SYSTEM
from dashboard.plans.lifecycle import fail_plan, log
from dashboard.plans.models import Closed, Plan


@transaction.atomic
def close_review(plan: Plan | None, why: Closed) -> None:
    """Also stop making the plan, unless it is the record of a change that was merged."""
    if plan and Plan.objects.filter(pk=plan.pk, closed="").update(closed=why):
        if why != Closed.MERGED:
            fail_plan(plan.pk, f"Cancelled. {why.label}", SYSTEM, "plan.cancelled")
        log(SYSTEM, "review.closed", plan, why.label, repository=plan.repository, pull=plan.pull)
