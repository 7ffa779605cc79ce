"""The audit log."""

from datetime import date
from typing import Any, Literal

from django.http import StreamingHttpResponse
from ninja import Field, Query, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Listing, Paging
from dashboard.audit.models import Entry
from dashboard.reviews import trail

router = Router(tags=["audit"])


class EntryFilters(Schema):
    actor: str = ""
    action: str = Field("", description="An action or its start, such as 'apply.'.")
    target: str = ""
    plan: str = ""
    since: date | None = None
    until: date | None = None


class EntryOut(Schema):
    seq: int
    at: str
    actor: str
    action: str
    subject: str
    target: str
    plan: str
    reason: str
    details: Any
    previous_hash: str
    hash: str


@router.get("/audit", response=Listing[EntryOut])
def list_entries(
    request: ApiRequest, filters: Query[EntryFilters], paging: Query[Paging]
) -> dict[str, Any]:
    """Oldest first. Admins read everything; others, the entries of plans that they can see."""
    entries = trail.find_entries(request.auth, **filters.model_dump())
    return paging.of(request, entries, "seq", Entry.document)


@router.get("/audit/export")
def export_entries(
    request: ApiRequest,
    filters: Query[EntryFilters],
    form: Literal["jsonl", "csv"] = Query("jsonl", alias="format"),  # type: ignore[type-arg]
) -> StreamingHttpResponse:
    return trail.download(trail.find_entries(request.auth, **filters.model_dump()), form)
