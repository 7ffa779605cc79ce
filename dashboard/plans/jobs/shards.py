"""Divides a plan into jobs, called shards, and hands its units out to them.

The units are cut into numbered batches, which shards claim a few at a time. So a slow or late shard
takes fewer, all shards end together, and a shard that finds no free worker is not needed.
"""

from collections.abc import Iterator
from typing import Final

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.core.jobs.models import Status
from dashboard.core.jobs.queues import BULK_QUEUE
from dashboard.plans.models import Plan, PlanJob

# Every shard reads the whole input, which is worthwhile only for this many units.
UNITS_PER_SHARD = 100
_BATCHES_PER_SHARD: Final = 50
# How many changed plain objects take about as long to plan as one Cluster or composite.
_OBJECTS_PER_CLUSTER: Final = 5


def is_large(units: int, objects: int) -> bool:
    """Return whether a plan may take a second or more, and so belongs on the bulk queue."""
    return units + objects // _OBJECTS_PER_CLUSTER >= 2 * UNITS_PER_SHARD


def shard_count(plan: Plan, units: int) -> int:
    """Choose the number of shards. A live plan gets one, as shards would see different states."""
    if plan.target and plan.uses_target_baseline and plan.target.is_live:
        return 1
    return max(1, min(int(settings.PLAN_SHARDS), units // UNITS_PER_SHARD))


def add_shards(plan: Plan, shards: int, first: int = 0) -> None:
    for shard in range(first, shards):
        plan.jobs.create(shard=shard, shards=shards, queue=BULK_QUEUE).send()


def batch_count(job: PlanJob) -> int:
    return 1 if job.shards == 1 else job.shards * _BATCHES_PER_SHARD


def batches_for(job: PlanJob) -> Iterator[int]:
    """Yield the batches of an earlier attempt, then claim new batches until none is left."""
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
        # Claims shrink toward the end, where a long claim would keep other shards waiting.
        fair = max(1, left // (2 * statuses.count(Status.RUNNING)))
        claimed = range(taken, taken + min(left, fair, _BATCHES_PER_SHARD // 2))
        if claimed:  # The result that an earlier attempt stored lacks these batches.
            job.batches = [*job.batches, *claimed]
            job.held().update(batches=job.batches, sealed_findings=b"")
        if len(claimed) == left:  # The idle shards would read the whole input for nothing.
            dismiss(idle)
    return claimed


def _is_short_of_time(job: PlanJob) -> bool:
    """Return whether to leave further batches to a waiting shard, whose time limit is unspent."""
    now = timezone.now()
    return (now - (job.started_at or now)).total_seconds() > job.time_limit / 3
