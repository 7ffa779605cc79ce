"""Starts drift checks: on a schedule, on request, and after an apply."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.core.errors import ConflictError
from dashboard.core.jobs.models import Status
from dashboard.core.jobs.sweeper import every
from dashboard.drift.models import Drift, DriftCheck
from dashboard.drift.sources import why_no_source
from dashboard.plans.models import Plan
from dashboard.plans.services import may_upload
from dashboard.targets.models import Target
from dashboard.targets.visibility import get_target
from dashboard.webhooks.models import Event


def request_check(user: User, name: str) -> DriftCheck:
    target = get_target(user, name)
    require_role(user, Role.PLANNER)
    if reason := why_no_source(target):
        raise ConflictError(reason)
    may_upload(user)  # A check costs as much as a plan.
    return _start(target, is_urgent=True)


@every(10)
def start_due_checks() -> None:
    """Every scheduler runs this, so each run is claimed by a conditional update."""
    now = timezone.now()
    for target in Target.objects.filter(drift_minutes__gt=0).select_related("drift"):
        drift = getattr(target, "drift", None) or Drift.objects.get_or_create(target=target)[0]
        following = now + timedelta(minutes=target.drift_minutes)
        # A time beyond `following` was set under a longer interval. The minute allows for clocks.
        if drift.next_run_at and now < drift.next_run_at <= following + timedelta(minutes=1):
            continue
        with transaction.atomic():
            unclaimed = Drift.objects.filter(pk=drift.pk, next_run_at=drift.next_run_at)
            if unclaimed.update(next_run_at=following) and not why_no_source(target):
                _start(target, is_urgent=False)


def on_plan_announced(event: Event, plan: Plan, **_: object) -> None:
    """Check again after an apply, which may have ended the drift."""
    if event != Event.APPLIED or plan.target is None:
        return
    target = plan.target
    if Drift.objects.filter(target=target, since__isnull=False).exists():
        # The apply's transaction holds the audit log's lock, which must be the last one taken.
        transaction.on_commit(lambda: _start(target, is_urgent=True), robust=True)


def on_plan_finished(plan: Plan, **_: object) -> None:
    """Wake the check that waits for this plan. A check also looks by itself, in case of failure."""

    def wake() -> None:
        waiting = DriftCheck.objects.filter(plan_number=plan.pk, status=Status.QUEUED)
        if waiting.update(not_before=None, sent_at=timezone.now()):
            for check in waiting:
                check.send()

    if not plan.is_for_review:
        transaction.on_commit(wake, robust=True)


@transaction.atomic
def _start(target: Target, *, is_urgent: bool) -> DriftCheck:
    """Queue the target's one check. If that is under way, an urgent request makes it run again."""
    Drift.objects.select_for_update(no_key=True).get_or_create(target=target)
    check, is_new = DriftCheck.objects.get_or_create(target=target)
    same = DriftCheck.objects.filter(pk=check.pk)
    if check.is_finished:
        now = timezone.now()
        same.update(status=Status.QUEUED, attempts=0, error="", plan_number=None, not_before=None)
        same.update(created_at=now, sent_at=now, finished_at=None, is_wanted_again=False)
    elif is_urgent and (check.status == Status.RUNNING or check.plan_number):
        same.update(is_wanted_again=True)
    if is_new or check.is_finished:
        check.send()
    return same.get()
