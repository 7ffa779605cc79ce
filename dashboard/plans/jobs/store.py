"""Writes a finished plan: rows in short transactions, then the header that makes them visible."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from typing import Any, Final

import orjson
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.audit.log import SYSTEM
from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.plans.jobs.change_rows import ChangeRows, Row
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Document, Plan, PlanJob
from dashboard.plans.revising import supersede_earlier_revisions
from dashboard.plans.signals import plan_finished
from dashboard.targets import rule_results
from dashboard.targets.models import Target
from diffs.inputs.registry import DEPLOYER_KINDS
from diffs.model import plan as engine
from diffs.model.resource import group_of
from diffs.model.review import LEVELS
from diffs.planning.digests import Digests
from diffs.report.document import encode, plan_to_json
from diffs.report.grouping import Grouping, group_changes
from diffs.report.sections import sections

# The first part is the overview and the JSON document. The others are slices of the changes' rows.
_SUMMARY: Final = 0
_SLICES: Final = 6
PARTS: Final = range(1 + _SLICES)
_ROWS_PER_TRANSACTION: Final = 2000


def store_result(job: PlanJob, result: engine.Plan, digests: Digests, parts: Iterable[int]) -> None:
    """Store the given parts and end the job. The last job of a plan to end publishes the plan."""
    grouping = group_changes(result)
    plan, rows = job.plan, ChangeRows(job.plan_id, result, grouping)
    with ThreadPoolExecutor(1) as beside:  # zlib runs without the interpreter's lock.
        compressed = None
        for part in parts:
            if part == _SUMMARY:
                document = plan_to_json(result)
                rows.as_json = document["changes"]
                compressed = beside.submit(zlib.compress, encode(document), 1)
                _replace(job, plan.sections.all(), _section_rows(plan, result, grouping))
            else:
                start, stop = (len(result.changes) * n // _SLICES for n in (part - 1, part))
                stored = plan.changes.filter(position__gte=start, position__lt=stop)
                _replace(job, stored, map(rows.at, range(start, stop)))
    with job.holding():
        if compressed:
            Document.objects.update_or_create({"compressed": compressed.result()}, plan=plan)
        job.finish()
        if not job.unfinished_others().exists():
            # An earlier attempt may have met another baseline, and found more.
            plan.changes.filter(position__gte=len(result.changes)).delete()
            base_may_hide = _base_may_hide(plan, result)
            _publish(plan, _header(result, digests) | {"base_may_hide": base_may_hide})


def _base_may_hide(plan: Plan, result: engine.Plan) -> bool:
    follows = any(
        change.applied_by or (group_of(change.api_version or ""), change.kind) in DEPLOYER_KINDS
        for change in result.changes
    )
    return follows and plan.pull is None and plan.uploads.filter(side="base").exists()


def _publish(plan: Plan, header: dict[str, object]) -> None:
    hours = Target.objects.filter(plans=plan).values_list("approval_hours", flat=True)
    Plan.objects.filter(pk=plan.pk).update(approval_hours=hours.first(), **header)
    plan.jobs.update(sealed_findings=b"")
    plan.refresh_from_db()
    supersede_earlier_revisions(plan)
    log(SYSTEM, "plan.finished", plan, digest=plan.digest, summary=plan.summary)
    plan_finished.send(Plan, plan=plan)


def _replace(job: PlanJob, stored: QuerySet[Any], rows: Iterator[Row]) -> None:
    """Replace stored rows with plain INSERTs. Django's bulk_create is several times slower."""
    if stored.exists():  # From an earlier attempt.
        with job.holding():
            stored.delete()
    quote, table = connection.ops.quote_name, stored.model._meta.db_table
    while batch := list(islice(rows, _ROWS_PER_TRANSACTION)):
        columns, values = ", ".join(map(quote, batch[0])), ", ".join(["%s"] * len(batch[0]))
        statement = f"INSERT INTO {quote(table)} ({columns}) VALUES ({values})"
        with job.holding(), connection.cursor() as cursor:
            cursor.executemany(statement, [tuple(row.values()) for row in batch])


def _section_rows(plan: Plan, result: engine.Plan, grouping: Grouping) -> Iterator[Row]:
    for name, page, data in sections(result, grouping):
        yield {"plan_id": plan.pk, "name": name, "page": page, "data": orjson.dumps(data).decode()}


def _header(result: engine.Plan, digests: Digests) -> dict[str, object]:
    return {
        "status": Status.DONE,
        "stage": "finished",
        "finished_at": timezone.now(),
        "basis": asdict(result.basis),
        "headline": storable(result.headline),
        "summary": result.summary,
        "has_changes": result.has_changes,
        "has_spec_changes": result.has_spec_changes,
        "has_errors": result.has_errors,
        "has_unknowns": result.has_unknowns,
        "is_terraform_only": {change.origin.by for change in result.changes} == {"terraform"},
        "rollout_count": len(result.rollouts),
        "risk": min((risk.level for risk in result.risks), key=LEVELS.index, default=""),
        "rule_results": rule_results.to_json(result.rules),
        "intent_digest": digests.intent,
        "baseline_digest": digests.baseline,
        "effect_digest": digests.effect,
        "digest": hashlib.sha256(f"{digests.intent}:{digests.effect}".encode()).hexdigest(),
    }
