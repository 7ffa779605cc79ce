"""Merges the results of a plan's shards, and divides the storing of the plan among them.

Each shard stores its result. Once every result is stored, each shard that is still running merges
them all, and claims parts of the finished plan to store. The last shard to end publishes the plan.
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

# Shards end nearly together. A shard that takes longer has met a fault, and is not waited for.
WAIT_SECONDS = 1.0
_POLL_SECONDS: Final = 0.01


def stored_result(job: PlanJob, unit_count: int) -> ShardResult:
    """Return what an earlier attempt stored. Other shards may already have merged that result."""
    result = unseal(job.sealed_findings) if job.sealed_findings else ShardResult(unit_count, {})
    _require_same_division([result], unit_count)
    return result


def parts_for(job: PlanJob, result: ShardResult) -> Iterator[int]:
    """Yield the parts that this shard must store. Yield none if its job ended while waiting."""
    if job.shards == 1 or not job.unfinished_others().exists():
        yield from PARTS
        return
    sealed = seal(result)
    with job.holding():
        job.held().update(sealed_findings=sealed)
    if _wait_for_all_results(job):
        yield from job.parts
        yield from iter(partial(_claim_part, job), None)


def every_batch(job: PlanJob, own: ShardResult) -> list[Findings]:
    """Return the findings of all batches. A lost batch would read as "no changes", so it fails."""
    stored = job.plan.jobs.exclude(pk=job.pk).values_list("sealed_findings", flat=True)
    results = [own, *map(unseal, filter(None, stored))]
    numbers = sorted(number for result in results for number in result.batches)
    if numbers != list(range(shards.batch_count(job))):
        raise ConflictError("A part of the plan was lost. Plan again.")
    _require_same_division(results, own.unit_count)
    return [findings for result in results for findings in result.batches.values()]


def _require_same_division(results: list[ShardResult], unit_count: int) -> None:
    if any(result.unit_count != unit_count for result in results):
        raise ConflictError(
            "Workers divided the plan differently. Run the same version on all, and plan again."
        )


def _wait_for_all_results(job: PlanJob) -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    while not _are_all_stored(job) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    with job.holding():
        if job.unfinished_others().exists() and not _are_all_stored(job):
            job.finish()
    return job.status == Status.RUNNING


def _are_all_stored(job: PlanJob) -> bool:
    stored = job.plan.jobs.exclude(sealed_findings=b"").values_list("batches", flat=True)
    return sum(map(len, stored)) == shards.batch_count(job)


def _claim_part(job: PlanJob) -> int | None:
    with job.holding():
        taken = {part for parts in job.plan.jobs.values_list("parts", flat=True) for part in parts}
        free = [part for part in PARTS if part not in taken]
        job.parts = [*job.parts, *free[:1]]
        job.held().update(parts=job.parts)
        if len(free) == 1:
            shards.dismiss(job.unfinished_others().filter(parts=[]))
    return free[0] if free else None
