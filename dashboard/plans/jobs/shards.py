"""How a plan is divided into jobs, and how they share out its units.

The units are cut into numbered batches. A shard claims a few at a time, so that a slow or late
one takes fewer, all end together, and one that finds no free worker is never needed.
"""

from collections.abc import Iterator
from typing import Final

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.core.jobs.models import Status
from dashboard.core.jobs.queues import BULK_QUEUE
from dashboard.plans.models import Plan, PlanJob

# Every shard reads the whole input, which pays only if it then has this much to do.
UNITS_PER_SHARD = 100
_BATCHES_PER_SHARD: Final = 50


def is_large(units: int) -> bool:
    return units >= 2 * UNITS_PER_SHARD


def shard_count(plan: Plan, units: int) -> int:
    """Shards would each see a live cluster at another moment, and might divide it differently."""
    if plan.target and plan.uses_target_baseline and plan.target.is_live:
        return 1
    return max(1, min(int(settings.PLAN_SHARDS), units // UNITS_PER_SHARD))


def add_shards(plan: Plan, shards: int, first: int = 0) -> None:
    for shard in range(first, shards):
        plan.jobs.create(shard=shard, shards=shards, queue=BULK_QUEUE).send()


def batch_count(job: PlanJob) -> int:
    return 1 if job.shards == 1 else job.shards * _BATCHES_PER_SHARD


def batches_for(job: PlanJob) -> Iterator[int]:
    """Those of an earlier attempt, and then new ones for as long as there are any."""
    if job.shards == 1:
        yield 0
        return
    yield from job.batches
    while claimed := _claim(job):
        yield from claimed


def dismiss(shards: QuerySet[PlanJob]) -> None:
    shards.update(status=Status.DONE, lease_ends_at=None, finished_at=timezone.now())


def _claim(job: PlanJob) -> range:
    with job.holding():
        idle = job.unfinished_others().filter(batches=[])
        if job.batches and _is_short_of_time(job) and idle.exists():
            return range(0)
        statuses, batches = zip(*job.plan.jobs.values_list("status", "batches"), strict=True)
        taken = sum(map(len, batches))
        left = batch_count(job) - taken
        # Claims shrink toward the end, where a long one would keep the others waiting.
        fair = max(1, left // (2 * statuses.count(Status.RUNNING)))
        claimed = range(taken, taken + min(left, fair, _BATCHES_PER_SHARD // 2))
        if claimed:  # What an earlier attempt handed in no longer covers it.
            job.batches = [*job.batches, *claimed]
            job.held().update(batches=job.batches, sealed_findings=b"")
        if len(claimed) == left:  # They would read the whole input for nothing.
            dismiss(idle)
    return claimed


def _is_short_of_time(job: PlanJob) -> bool:
    """A shard that is still waiting has a time limit of its own to spend."""
    now = timezone.now()
    return (now - (job.started_at or now)).total_seconds() > job.time_limit / 3
