"""A finished plan, read back whole."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import orjson

from dashboard.core.errors import InvalidError
from dashboard.core.paging import in_batches
from dashboard.plans.models import Plan
from dashboard.plans.services import require_result
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic

Format: TypeAlias = Literal["json", "markdown", "html"]


@dataclass(frozen=True)
class Export:
    content: bytes
    content_type: str
    file_name: str


def stored_changes(plan: Plan) -> Iterator[Change]:
    from diffs.report.document import change_from_json

    rows = in_batches(plan.changes.only("plan", "position", "data"), "position")
    return (change_from_json(row.data) for row in rows)


def export(plan: Plan, format_name: str) -> Export:
    """The JSON is what `topoplan plan -o json` prints. The others also mark an override."""
    from diffs.report.document import plan_from_json
    from diffs.report.html import render_html
    from diffs.report.markdown import render_markdown

    require_result(plan)
    document = zlib.decompress(plan.document.compressed)
    if format_name == "json":
        return Export(document, "application/json", f"plan-{plan.pk}.json")
    result = plan_from_json(orjson.loads(document))
    if plan.override_reason:
        message = f"An admin approved this plan by emergency override: {plan.override_reason}"
        notice = Diagnostic("warning", "emergency-override", message)
        result = replace(result, diagnostics=(notice, *result.diagnostics))
    if format_name == "markdown":
        text = render_markdown(result)
        return Export(text.encode(), "text/markdown; charset=utf-8", f"plan-{plan.pk}.md")
    if format_name == "html":
        text = render_html(result, plan.title)
        return Export(text.encode(), "text/html; charset=utf-8", f"plan-{plan.pk}.html")
    raise InvalidError("The format must be json, markdown or html.", field="format")
