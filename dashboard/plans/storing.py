"""Writes a finished plan: rows in short transactions, then the header that makes them visible."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from typing import Final, Literal, TypeAlias, get_args

import orjson
from django.db import connection
from django.utils import timezone

from dashboard.audit.log import SYSTEM
from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.plans.lifecycle import log
from dashboard.plans.models import ChangeRow, Document, Plan, PlanJob, Section
from dashboard.plans.signals import plan_finished
from diffs.model import plan as engine
from diffs.model.values import Object
from diffs.planning.digests import Digests
from diffs.report.document import encode, plan_to_json
from diffs.report.sections import review_order, sections

# The overview's sections and the JSON document, and the row of each change.
Part: TypeAlias = Literal["summary", "rows"]
PARTS: Final[tuple[Part, ...]] = get_args(Part)
_Row: TypeAlias = dict[str, str | int]

_ROWS_PER_TRANSACTION = 2000
_SEARCH_CHARACTERS = 4000


def store_result(
    job: PlanJob, result: engine.Plan, digests: Digests, parts: Iterable[Part]
) -> None:
    """Store those parts and end the job. The last of a plan's jobs to end publishes it."""
    plan, document = job.plan, plan_to_json(result)
    with ThreadPoolExecutor(1) as beside:  # zlib runs without the interpreter's lock.
        compressed = None
        for part in parts:
            if part == "rows":
                _replace(job, ChangeRow, _change_rows(plan, result, document["changes"]))
            else:
                compressed = beside.submit(zlib.compress, encode(document), 1)
                _replace(job, Section, _section_rows(plan, result))
    with job.holding():
        if compressed:
            Document.objects.update_or_create({"compressed": compressed.result()}, plan=plan)
        job.finish()
        if not job.unfinished_others().exists():
            _publish(plan, _header(result, digests))


def _publish(plan: Plan, header: dict[str, object]) -> None:
    Plan.objects.filter(pk=plan.pk).update(**header)
    plan.jobs.update(sealed_findings=b"")
    plan.refresh_from_db()
    log(SYSTEM, "plan.finished", plan, digest=plan.digest, summary=plan.summary)
    plan_finished.send(Plan, plan=plan)


def _replace(job: PlanJob, model: type[ChangeRow | Section], rows: Iterator[_Row]) -> None:
    """bulk_create would take several times as long as the database does."""
    with job.holding():  # An earlier attempt may have left some.
        model.objects.filter(plan=job.plan_id).delete()
    quote = connection.ops.quote_name
    while batch := list(islice(rows, _ROWS_PER_TRANSACTION)):
        columns, values = ", ".join(map(quote, batch[0])), ", ".join(["%s"] * len(batch[0]))
        statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({values})"
        with job.holding(), connection.cursor() as cursor:
            cursor.executemany(statement, [tuple(row.values()) for row in batch])


def _section_rows(plan: Plan, result: engine.Plan) -> Iterator[_Row]:
    for name, page, data in sections(result):
        yield {"plan_id": plan.pk, "name": name, "page": page, "data": orjson.dumps(data).decode()}


def _change_rows(plan: Plan, result: engine.Plan, changes: list[Object]) -> Iterator[_Row]:
    ranks = {id(change): rank for rank, change in enumerate(review_order(result))}
    for position, (change, data) in enumerate(zip(result.changes, changes, strict=True)):
        encoded = orjson.dumps(data, option=orjson.OPT_SORT_KEYS)
        yield {
            "plan_id": plan.pk,
            "position": position,
            "rank": ranks[id(change)],
            "address": storable(change.address),
            "address_key": ChangeRow.key_of(change.address),
            "action": change.action,
            "kind": storable(change.kind),
            "namespace": storable(change.namespace or ""),
            "name": storable(change.name),
            "owner": storable(change.origin.owner or ""),
            "has_changes": change.has_changes,
            "has_spec_changes": change.has_spec_changes,
            "ignored": bool(change.ignored),
            "size": len(encoded),
            "search": _search_text(data),
            "data": encoded.decode(),
        }


def _search_text(change: Object) -> str:
    """What the object is, where it came from, and its changed fields with their values."""
    origin = change["origin"]
    parts = [change["address"], change["kind"], change["name"], origin["file"], origin["owner"]]
    parts += [field["path"] for field in change["fields"]]
    parts += [field.get(side) for field in change["fields"] for side in ("after", "before")]
    words = (p if isinstance(p, str) else orjson.dumps(p).decode() for p in parts if p is not None)
    return storable("\n".join(words)[:_SEARCH_CHARACTERS].lower())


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
        "intent_digest": digests.intent,
        "baseline_digest": digests.baseline,
        "effect_digest": digests.effect,
        "digest": hashlib.sha256(f"{digests.intent}:{digests.effect}".encode()).hexdigest(),
    }
