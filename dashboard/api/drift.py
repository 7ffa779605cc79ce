"""A target's drift, and the history of one of its objects."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema
from ninja import Status as Answer

from dashboard.activity.history import object_history
from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Listing, Paging
from dashboard.core.errors import NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.core.web import public_url
from dashboard.drift.models import DriftCheck, DriftedObject
from dashboard.drift.scheduling import request_check
from dashboard.reviews.states import State
from dashboard.targets.visibility import get_target
from diffs.model.change import Action

router = Router(tags=["drift"])


class DriftOut(Schema):
    """Apart from `status`, `drifted` and `error`, this is from the last check that did not fail."""

    status: Status = Field(description="Of the latest check.")
    drifted: bool | None = Field(description="Null until the check is done, or if it cannot tell.")
    url: str = Field(description="The target's page.")
    error: str | None
    checked_at: datetime | None = None
    since: datetime | None = Field(None, description="When the drift was first seen.")
    complete: bool | None = Field(None, description="Whether every part could be compared.")
    compared_with: str | None = None
    objects: int | None = Field(None, description="How many have drifted.")
    plan: int | None = Field(None, description="Has the whole diffs, until the next check.")


class FieldOut(Schema):
    path: str
    found: str | None
    wanted: str | None
    manager: str | None
    changed_at: datetime | None


class DriftedOut(Schema):
    address: str
    action: Action = Field(description="What would undo the drift.")
    since: datetime
    confirmed: bool = Field(alias="is_confirmed")
    fields: list[FieldOut] = Field(description="The first few of `field_count`.")
    field_count: int


class HistoryFilters(Paging):
    address: str


class HistoryOut(Schema):
    plan: int
    title: str
    author: str
    created_at: datetime
    applied_at: datetime | None
    state: State
    change: dict[str, Any]


@router.post("/targets/{name}/drift", response={202: DriftOut})
def check_drift(request: ApiRequest, name: str) -> Answer[dict[str, Any]]:
    """For planners. 409 unless the target is live, and has a repository or an applied plan."""
    return Answer(202, _show(request, request_check(request.auth, name)))


@router.get("/targets/{name}/drift", response=DriftOut)
def get_drift(request: ApiRequest, name: str) -> dict[str, Any]:
    """The latest check, or 404 if there has been none."""
    target = get_target(request.auth, name)
    check = DriftCheck.objects.filter(target=target).select_related("target__drift").first()
    if check is None:
        raise NotFoundError(f"{target} has not been checked for drift.")
    return _show(request, check)


@router.get("/targets/{name}/drift/objects", response=Listing[DriftedOut])
def list_drifted(request: ApiRequest, name: str, paging: Query[Paging]) -> dict[str, Any]:
    """What differed at the last check, who set it, and since when."""
    target = get_target(request.auth, name)
    rows = DriftedObject.objects.filter(
        drift=target.pk, drift__checked_at__gte=target.server_changed_at
    )
    return paging.of(request, rows)


@router.get("/targets/{name}/history", response=Listing[HistoryOut])
def list_history(request: ApiRequest, name: str, filters: Query[HistoryFilters]) -> dict[str, Any]:
    """The target's plans that change one object, newest first."""
    target = get_target(request.auth, name)
    page, entries = object_history(target, filters.address, filters.cursor, filters.limit)
    items = [
        {
            "plan": entry.plan.pk,
            "title": entry.plan.title,
            "author": entry.plan.author.username,
            "created_at": entry.plan.created_at,
            "applied_at": entry.plan.applied_at,
            "state": entry.state,
            "change": entry.change,
        }
        for entry in entries
    ]
    return {"items": items, "next": page.next_url(request)}


def _show(request: ApiRequest, check: DriftCheck) -> dict[str, Any]:
    drift = check.target.drift
    is_waiting_for_plan = check.status == Status.QUEUED and check.plan_number
    shown = {
        "status": Status.RUNNING if is_waiting_for_plan else check.status,
        "drifted": drift.drifted if check.status == Status.DONE else None,
        "url": public_url(check.target.get_absolute_url(), request),
        "error": check.error if check.status == Status.FAILED else None,
    }
    if not drift.is_current:
        return shown
    return shown | {
        "checked_at": drift.checked_at,
        "since": drift.since,
        "complete": drift.is_complete,
        "compared_with": drift.source,
        "objects": drift.object_count,
        "plan": drift.plan_id,
    }
