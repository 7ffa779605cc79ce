"""Locks a plan, marks it as failed, and writes audit log entries about plans."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from dashboard.audit.log import SYSTEM, record
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.plans.models import Document, Plan


def lock(plan_id: int) -> None:
    """Make the decisions and applies of one plan take turns. SQLite's transactions already do."""
    Plan.objects.select_for_update(no_key=True).filter(pk=plan_id).exists()


def log(actor: str, action: str, plan: Plan, reason: str = "", **details: Any) -> None:
    if actor == SYSTEM and not plan.is_for_review:
        return  # The log is never pruned, and a drift check may run every minute.
    target = plan.target.name if plan.target else ""
    record(
        actor,
        action,
        subject=plan.title,
        target=target,
        plan=str(plan.pk),
        reason=reason,
        details=details,
    )


@transaction.atomic
def fail_plan(plan_id: int, cause: str, actor: str = SYSTEM, action: str = "plan.failed") -> bool:
    """Fail the plan and stop its jobs by ending their leases. Return False if it had finished."""
    unfinished = Plan.objects.filter(pk=plan_id, status__in=UNFINISHED)
    plan = unfinished.select_for_update(no_key=True).first()
    if plan is None:
        return False
    now = timezone.now()
    unfinished.update(status=Status.FAILED, stage="finished", error=cause, finished_at=now)
    plan.jobs.filter(status__in=UNFINISHED).update(status=Status.FAILED, finished_at=now)
    plan.jobs.update(sealed_findings=b"")
    plan.changes.all().delete()
    plan.sections.all().delete()
    Document.objects.filter(plan=plan).delete()
    log(actor, action, plan, cause)
    return True
