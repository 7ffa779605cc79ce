"""Reads back the whole result of a finished plan."""

import zlib
from collections.abc import Iterator

from dashboard.core.paging import in_batches
from dashboard.plans.models import Plan
from dashboard.plans.services import require_result
from diffs.model.change import Change


def stored_changes(plan: Plan) -> Iterator[Change]:
    from diffs.report.document import change_from_json

    rows = in_batches(plan.changes.only("plan", "position", "data"), "position")
    return (change_from_json(row.data) for row in rows)


def stored_json(plan: Plan) -> bytes:
    require_result(plan)
    return zlib.decompress(plan.document.compressed)
