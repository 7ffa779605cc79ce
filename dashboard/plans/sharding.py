"""How a plan is divided into jobs, and how they share out its units.

The units are cut into numbered batches. A shard claims a few at a time, so that a slow or late
one takes fewer and all end together.
"""

from collections.abc import Iterator
from typing import Final

from django.conf import settings
from django.utils import timezone

from dashboard.core.jobs.broker import BULK_QUEUE
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.plans.models import Plan, PlanJob

# Every shard reads the whole input, which pays only if it then has this much to do.
UNITS_PER_SHARD = 100
_BATCHES_PER_SHARD: Final = 100
# Twice its share, so that more shards still mean less time and memory for each job.
_MOST_BATCHES: Final = 2 * _BATCHES_PER_SHARD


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
    claimed = [0] if job.shards == 1 else job.batches or _claim(job)
    while claimed:
        yield from claimed
        claimed = [] if job.shards == 1 else _claim(job)


def _claim(job: PlanJob) -> list[int]:
    """Claims shrink toward the end, where a long one would keep the other shards waiting."""
    with job.holding():
        shards = job.plan.jobs.all()
        taken = sum(map(len, shards.values_list("batches", flat=True)))
        left = batch_count(job) - taken
        size = min(left, max(1, left // (2 * job.shards)), _MOST_BATCHES - len(job.batches))
        claimed = list(range(taken, taken + size))
        job.batches = [*job.batches, *claimed]
        job.held().update(batches=job.batches)
        if size == left:
            # Those that have not begun would read the whole input for nothing.
            idle = shards.filter(status__in=UNFINISHED, batches=[]).exclude(pk=job.pk)
            idle.update(status=Status.DONE, lease_ends_at=None, finished_at=timezone.now())
    return claimed
