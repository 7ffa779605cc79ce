"""Exports a plan as a file. Markdown and HTML also say whose plan it is and what its state is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final, Literal, TypeAlias

import orjson
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone

from dashboard.core.errors import InvalidError
from dashboard.plans.models import Plan
from dashboard.plans.results import stored_json
from dashboard.reviews.standing import Standing, standing_of
from dashboard.reviews.states import state_of, verdict_of
from diffs.model.diagnostic import Diagnostic
from diffs.model.wording import some_of

Format: TypeAlias = Literal["json", "markdown", "html"]

_FILE_TYPES: Final = {
    "json": ("application/json", "json"),
    "markdown": ("text/markdown; charset=utf-8", "md"),
    "html": ("text/html; charset=utf-8", "html"),
}
# The HTML of a plan whose JSON is larger than this is sent while it is being drawn.
_STREAM_FROM_BYTES: Final = 200_000


def download(plan: Plan, format_name: str) -> HttpResponseBase:
    """Return the export as an attachment. The JSON is what `topoplan plan -o json` prints."""
    if format_name not in _FILE_TYPES:
        raise InvalidError("The format must be json, markdown or html.", field="format")
    content_type, suffix = _FILE_TYPES[format_name]
    document = stored_json(plan)
    content = document if format_name == "json" else _report(plan, document, format_name)
    kind = HttpResponse if isinstance(content, bytes) else StreamingHttpResponse
    headers = {"Content-Disposition": f'attachment; filename="plan-{plan.pk}.{suffix}"'}
    return kind(content, content_type, headers=headers)


def _report(plan: Plan, document: bytes, format_name: str) -> bytes | Iterator[bytes]:
    from diffs.report.document import plan_from_json
    from diffs.report.html import stream_html
    from diffs.report.markdown import render_markdown

    result, standing = plan_from_json(orjson.loads(document)), standing_of(plan)
    if plan.override_reason:
        message = f"An admin approved this plan by emergency override: {plan.override_reason}"
        notice = Diagnostic("warning", "emergency-override", message)
        result = replace(result, diagnostics=(notice, *result.diagnostics))
    title, facts = f"{plan.title} (plan {plan.pk})", list(_facts(plan, standing))
    if format_name == "markdown":
        return render_markdown(result, facts=[("Title", title), *facts]).encode()
    html = stream_html(result, title, facts=facts, status=verdict_of(plan, standing))
    chunks = map(str.encode, html)
    return chunks if len(document) > _STREAM_FROM_BYTES else b"".join(chunks)


def _facts(plan: Plan, standing: Standing) -> Iterator[tuple[str, str]]:
    yield "Target", plan.target.name if plan.target else "none"
    yield "Author", plan.git.get("pull_author") or plan.author.username
    if plan.repository:
        yield "Commit", f"{plan.git['commit']} of {plan.git['pull_url'] or plan.repository}"
    yield "State", f"{state_of(plan, standing).label}, as of {timezone.now():%Y-%m-%d %H:%M} UTC"
    yield from (("Caution", caveat) for caveat in plan.git.get("caveats", ()))
    if standing.approvals:
        yield "Approvals", some_of(standing.approvers, most=len(standing.approvals))
    if rejection := standing.rejection:
        where = "" if rejection.plan_id == plan.pk else f" in plan {rejection.plan_id}"
        yield "Rejection", f"{rejection.reviewer}{where}: {rejection.comment}"
    if plan.superseded_by:
        yield "Superseded by", f"plan {plan.superseded_by}"
