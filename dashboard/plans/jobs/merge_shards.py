"""How shards pool their findings, and share out the storing of the result.

Each shard hands in its share. Once all are in, a shard that is still there joins them for itself
and claims parts of the result to store. The last to end publishes the plan.
"""

import time
from collections.abc import Iterator
from functools import partial
from typing import Final

from dashboard.core.errors import ConflictError
from dashboard.core.jobs.models import Status
from dashboard.plans.jobs import shards
from dashboard.plans.jobs.shard_results import ShardResult, seal, unseal
from dashboard.plans.jobs.store import PARTS
from dashboard.plans.models import PlanJob
from diffs.model.findings import Findings

# Shards end nearly together. One that takes longer has met a fault, and is not waited for.
WAIT_SECONDS = 1.0
_POLL_SECONDS: Final = 0.01


def share_so_far(job: PlanJob, unit_count: int) -> ShardResult:
    """What an earlier attempt handed in stands: others may be storing parts of a result from it."""
    share = unseal(job.sealed_findings) if job.sealed_findings else ShardResult(unit_count, {})
    _require_same_division([share], unit_count)
    return share


def parts_for(job: PlanJob, share: ShardResult) -> Iterator[int]:
    """What this shard is to store. With nothing, its job has ended."""
    if job.shards == 1 or not job.unfinished_others().exists():
        yield from PARTS
        return
    sealed = seal(share)
    with job.holding():
        job.held().update(sealed_findings=sealed)
    if _stay_until_all_are_in(job):
        yield from job.parts
        yield from iter(partial(_claim_part, job), None)


def every_batch(job: PlanJob, own: ShardResult) -> list[Findings]:
    """A batch that went missing would read as "no changes", so each is accounted for."""
    stored = job.plan.jobs.exclude(pk=job.pk).values_list("sealed_findings", flat=True)
    shares = [own, *map(unseal, filter(None, stored))]
    numbers = sorted(number for share in shares for number in share.batches)
    if numbers != list(range(shards.batch_count(job))):
        raise ConflictError("A part of the plan was lost. Plan again.")
    _require_same_division(shares, own.unit_count)
    return [findings for share in shares for findings in share.batches.values()]


def _require_same_division(shares: list[ShardResult], unit_count: int) -> None:
    if any(share.unit_count != unit_count for share in shares):
        raise ConflictError("Workers divided the plan differently. Do all run the same version?")


def _stay_until_all_are_in(job: PlanJob) -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    while not _are_all_in(job) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    with job.holding():
        if job.unfinished_others().exists() and not _are_all_in(job):
            job.finish()
    return job.status == Status.RUNNING


def _are_all_in(job: PlanJob) -> bool:
    handed_in = job.plan.jobs.exclude(sealed_findings=b"").values_list("batches", flat=True)
    return sum(map(len, handed_in)) == shards.batch_count(job)


def _claim_part(job: PlanJob) -> int | None:
    with job.holding():
        taken = {part for parts in job.plan.jobs.values_list("parts", flat=True) for part in parts}
        free = [part for part in PARTS if part not in taken]
        job.parts = [*job.parts, *free[:1]]
        job.held().update(parts=job.parts)
        if len(free) == 1:
            shards.dismiss(job.unfinished_others().filter(parts=[]))
    return free[0] if free else None
