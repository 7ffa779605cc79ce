"""Starts and ends the two jobs of a repository. However often one is asked for, it queues once."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.repositories.errors import RateLimitError
from dashboard.repositories.models import (
    BranchJob,
    PullRequest,
    ReportJob,
    Repository,
    RepositoryJob,
    SyncJob,
)


def wake(model: type[RepositoryJob], repository_id: int, at_once: bool = False) -> None:
    """Have the job run after the current transaction. `at_once` ends a pause after a failure."""
    # Only afterwards, since a job locks its own row before the audit log, and the caller may
    # hold the log. If this is lost, the poll or `watch_statuses` asks again.
    transaction.on_commit(partial(_wake, model, repository_id, at_once), robust=True)


def wake_both(repository: Repository) -> None:
    for model in (SyncJob, ReportJob):
        wake(model, repository.pk, at_once=True)


@transaction.atomic
def _wake(model: type[RepositoryJob], repository_id: int, at_once: bool) -> None:
    rows = model._default_manager.filter(repository=repository_id)
    if (job := rows.select_for_update().first()) is None:
        return
    if job.status == Status.RUNNING:
        rows.update(is_wanted_again=True)
    elif job.status != Status.QUEUED or (at_once and job.not_before):
        now = timezone.now()
        rows.update(status=Status.QUEUED, attempts=0, not_before=None, sent_at=now, created_at=now)
        job.send()


def run(job: RepositoryJob, work: Callable[[], float | None]) -> None:
    """Do the work within the forge's rate limit. It may return the seconds until it must rerun."""
    job.held().update(is_wanted_again=False)
    limited_until, now = job.repository.limited_until, timezone.now()
    if limited_until and limited_until > now:
        job.defer((limited_until - now).total_seconds())
        return
    try:
        pause = work()
    except RateLimitError as error:
        pause = error.seconds
        until = timezone.now() + timedelta(seconds=pause)
        job.repository.store(limited_until=until, sync_problem=error.message)
        poll_in(job.repository, pause)
    with job.holding():
        if pause is None and not job.held().filter(is_wanted_again=True).exists():
            job.finish(error="")
        else:
            job.defer(pause or 0)


def poll_in(repository: Repository, seconds: float) -> None:
    repository.store(next_poll_at=timezone.now() + timedelta(seconds=seconds))


def poll() -> None:
    """Sync each repository that is due. Of several schedulers, only one wins the update."""
    now = timezone.now()
    due = Repository.objects.filter(next_poll_at__lte=now)
    for pk in list(due.values_list("pk", flat=True)):
        if due.filter(pk=pk).update(next_poll_at=now + timedelta(seconds=settings.POLL_SECONDS)):
            wake(SyncJob, pk)


def on_plan_changed(plan: Plan, **_: object) -> None:
    if plan.pull:
        for pk in plan.checks.values_list("pull__repository", flat=True):
            wake(ReportJob, pk, at_once=True)


def clear_comment(plan: Plan) -> None:
    """Have the comment deleted that showed a plan. Call it in the transaction that erases that."""
    pulls = PullRequest.objects.filter(repository__name=plan.repository, number=plan.pull or 0)
    pulls.update(erasures=F("erasures") + 1)
    for pk in pulls.values_list("repository", flat=True):
        wake(ReportJob, pk, at_once=True)


def purge_branch_jobs() -> None:
    BranchJob.objects.filter(finished_at__lt=timezone.now() - timedelta(days=1)).delete()
