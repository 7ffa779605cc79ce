"""Applying an approved plan."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Query, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Listing, Paging
from dashboard.api.reviews import DifferenceOut
from dashboard.applies import services
from dashboard.applies.models import Apply, StepState
from dashboard.plans.services import get_plan

router = Router(tags=["applies"])


class StepOut(Schema):
    position: int
    address: str
    action: Literal["create", "update", "delete", "replace", "read", "forget", "unchanged"]
    state: StepState
    message: str
    at: datetime | None
    matches: bool | None


class OutputOut(Schema):
    name: str
    value: Any
    sensitive: bool = Field(description="Whether the value, or a part of it, is hidden.")


class AttemptOut(Schema):
    id: int
    status: Literal["queued", "running", "done", "partial", "failed", "stale"]
    message: str = Field(alias="outcome")
    started_by: str = Field(alias="started_by.username")
    created_at: datetime
    finished_at: datetime | None
    matches: bool | None = Field(description="Whether what was read back is what was planned.")
    writes: int = Field(description="How many objects it changed, or may have changed.")


class ApplyOut(AttemptOut):
    journal: list[StepOut]
    differences: list[DifferenceOut] = Field(description="Why it is stale.")
    outputs: list[OutputOut] = Field(description="Terraform's, after it has applied its plan.")
    log: str = Field(description="Terraform's, scrubbed.")


@router.post("/plans/{int:plan_id}/apply", response={202: ApplyOut})
def start_apply(request: ApiRequest, plan_id: int) -> Apply:
    """409 unless the plan is approved, free of errors and made for a live target."""
    return services.start_apply(request.auth, get_plan(request.auth, plan_id))


@router.get("/plans/{int:plan_id}/apply", response=ApplyOut)
def get_apply(request: ApiRequest, plan_id: int, attempt: int | None = None) -> Apply:
    """The latest attempt, or an earlier one by its id."""
    return services.get_apply(get_plan(request.auth, plan_id), attempt)


@router.get("/plans/{int:plan_id}/applies", response=Listing[AttemptOut])
def list_attempts(request: ApiRequest, plan_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """Every attempt, oldest first."""
    return paging.of(request, services.attempts(get_plan(request.auth, plan_id)))
