"""Makes a plan, or one shard's part of a large plan."""

import time
from contextlib import suppress
from datetime import datetime
from itertools import chain

from django.db.models import Sum
from django.utils import timezone

from dashboard.core.errors import DATABASE_FAULTS, ConflictError
from dashboard.core.jobs.models import Status
from dashboard.core.jobs.queues import BULK_QUEUE
from dashboard.gc_tuning import collection_paused
from dashboard.plans.inputs import saved_plans
from dashboard.plans.inputs.planner_inputs import digest_key
from dashboard.plans.jobs import merge_shards, shards
from dashboard.plans.jobs.shard_results import ShardResult
from dashboard.plans.jobs.sources import pinned_inputs
from dashboard.plans.jobs.store import store_result
from dashboard.plans.lifecycle import fail_plan
from dashboard.plans.models import Plan, PlanJob
from diffs.inputs.roots.layout import RootChoiceError
from diffs.planning.planner import Planner

_PROGRESS_SECONDS = 0.5


def run_plan_job(job: PlanJob) -> None:
    plan = _start(job)
    if plan.workspace and not saved_plans.is_kept(plan):
        from dashboard.plans.jobs.terraform import plan_configuration  # Slow to import.

        plan_configuration(job, plan)
        return
    try:
        inputs, options = pinned_inputs(job, plan)
    except RootChoiceError as error:
        _update(job, root_choices=error.roots)
        raise
    planner = Planner(inputs, options)
    if job.shards > 1:
        _require_same_baseline(plan)
    if not _add_shards_if_large(job, plan, planner):
        return
    own = _plan_batches(job, planner)
    with collection_paused():
        _store(job, planner, own)


def on_job_failed(job: PlanJob) -> None:
    fail_plan(job.plan_id, job.error)


def _start(job: PlanJob) -> Plan:
    """Mark the plan as running. The first shard records the baseline's time for the others."""
    with job.holding():
        plan = Plan.objects.select_related("target").get(pk=job.plan_id)
        if job.shards == 1 or plan.status == Status.QUEUED:
            plan.status, plan.stage = Status.RUNNING, "reading"
            plan.baseline_at = _baseline_time(plan)
            plan.save(update_fields=["status", "stage", "baseline_at"])
    return plan


def _update(job: PlanJob, **fields: object) -> None:
    with job.holding():
        Plan.objects.filter(pk=job.plan_id).update(**fields)


def _baseline_time(plan: Plan) -> datetime | None:
    if not (plan.target and plan.uses_target_baseline):
        return None
    return timezone.now() if plan.target.is_live else plan.target.snapshot_at


def _require_same_baseline(plan: Plan) -> None:
    if plan.target:
        plan.target.refresh_from_db()
    if _baseline_time(plan) != plan.baseline_at:
        raise ConflictError(f"The snapshot of {plan.target} was replaced meanwhile. Plan again.")


def _add_shards_if_large(job: PlanJob, plan: Plan, planner: Planner) -> bool:
    """Add shards if the plan proves large. Return False if this job moved to the bulk queue."""
    units, objects = planner.unit_count, len(planner.world.submitted) + len(planner.world.deleted)
    with job.holding():
        Plan.objects.filter(pk=plan.pk).update(stage="comparing", units_total=units)
        if job.shards == 1:
            job.shards = shards.shard_count(plan, units)
            job.held().update(shards=job.shards)
            shards.add_shards(plan, job.shards, first=1)
        if shards.is_large(units, objects) and job.queue != BULK_QUEUE:
            job.defer(queue=BULK_QUEUE)
    return job.status == Status.RUNNING


def _plan_batches(job: PlanJob, planner: Planner) -> ShardResult:
    own, progress = merge_shards.stored_result(job, planner.unit_count), _Progress(job)
    batches = shards.batch_count(job)
    for batch in shards.batches_for(job):
        if batch not in own.batches:
            own.batches[batch] = planner.run(batch, batches, progress.count_unit)
    return own


def _store(job: PlanJob, planner: Planner, own: ShardResult) -> None:
    parts = merge_shards.parts_for(job, own)
    if (first := next(parts, None)) is not None:
        _update(job, stage="storing", units_done=planner.unit_count)
        findings = merge_shards.every_batch(job, own)
        result, digests = planner.finish(findings), planner.digests(findings, digest_key())
        store_result(job, result, digests, chain([first], parts))


class _Progress:
    def __init__(self, job: PlanJob) -> None:
        self._job = job
        self._done = 0
        self._reported = time.monotonic()

    def count_unit(self, *_: int) -> None:
        self._done += 1
        if time.monotonic() - self._reported < _PROGRESS_SECONDS:
            return
        job = self._job
        with suppress(*DATABASE_FAULTS), job.holding():
            job.held().update(units_done=self._done)
            everyone = job.plan.jobs.aggregate(done=Sum("units_done"))["done"]
            Plan.objects.filter(pk=job.plan_id).update(units_done=everyone)
        self._reported = time.monotonic()
