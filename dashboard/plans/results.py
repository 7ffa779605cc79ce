"""A finished plan, read back whole."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Final, Literal, TypeAlias

import orjson
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from dashboard.core.errors import InvalidError
from dashboard.core.paging import in_batches
from dashboard.plans.models import Plan
from dashboard.plans.services import require_result
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic

Format: TypeAlias = Literal["json", "markdown", "html"]
# The HTML of a plan whose JSON is larger than this is sent while it is being drawn.
_STREAM_FROM_BYTES: Final = 200_000


@dataclass(frozen=True)
class Export:
    content: bytes | Iterator[bytes]
    content_type: str
    file_name: str

    def response(self) -> HttpResponseBase:
        kind = HttpResponse if isinstance(self.content, bytes) else StreamingHttpResponse
        headers = {"Content-Disposition": content_disposition_header(True, self.file_name)}
        return kind(self.content, self.content_type, headers=headers)


def stored_changes(plan: Plan) -> Iterator[Change]:
    from diffs.report.document import change_from_json

    rows = in_batches(plan.changes.only("plan", "position", "data"), "position")
    return (change_from_json(row.data) for row in rows)


def export(plan: Plan, format_name: str) -> Export:
    """The JSON is what `topoplan plan -o json` prints. The others also mark an override."""
    from diffs.report.document import plan_from_json
    from diffs.report.html import stream_html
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
        chunks = map(str.encode, stream_html(result, plan.title))
        content = chunks if len(document) > _STREAM_FROM_BYTES else b"".join(chunks)
        return Export(content, "text/html; charset=utf-8", f"plan-{plan.pk}.html")
    raise InvalidError("The format must be json, markdown or html.", field="format")
