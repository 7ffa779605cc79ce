"""How a plan is divided into jobs."""

from django.conf import settings

from dashboard.core.jobs.broker import BULK_QUEUE
from dashboard.plans.models import Plan

# Every shard reads the whole input, which pays only if it then has this much to do.
UNITS_PER_SHARD = 100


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
