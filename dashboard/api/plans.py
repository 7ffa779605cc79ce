"""Plans: submitting them, and reading their changes."""

from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse, HttpResponseBase
from ninja import Field, Query, Router, Schema, Status

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Listing, Paging
from dashboard.api.plan_form import PLAN_FORM, idempotency_key, read_plan_form
from dashboard.core.jobs import models as jobs
from dashboard.core.paging import paginate
from dashboard.core.web import public_url
from dashboard.plans import results, services
from dashboard.plans.models import Plan
from dashboard.plans.search import plans_matching
from dashboard.reviews.standing import ReviewState, standings
from diffs.model.change import Action

router = Router(tags=["plans"])


class Accepted(Schema):
    id: int
    status: jobs.Status
    url: str = Field(description="The review page.")


class Progress(Schema):
    stage: Literal["waiting", "reading", "comparing", "storing", "finished"]
    done: int
    total: int
    percent: int


class PlanOut(Accepted):
    """What describes the result is null until the status is `done`."""

    title: str
    ticket: str | None
    author: str
    target: str | None
    workspace: str | None = Field(description="The Terraform workspace that it runs in.")
    destroy: bool
    supersedes: int | None
    created_at: datetime
    finished_at: datetime | None
    progress: Progress
    error: str | None = Field(description="Why it failed.")
    root_choices: list[str] = Field(description="If it failed for want of a `root`.")
    review_state: ReviewState
    override_reason: str | None
    applied_at: datetime | None
    headline: str | None = None
    has_changes: bool | None = None
    has_spec_changes: bool | None = None
    has_unknowns: bool | None = None
    blocked: bool | None = None
    summary: dict[str, int] | None = None
    basis: dict[str, Any] | None = None
    digest: str | None = Field(None, description="What a review must name.")
    intent_digest: str | None = None
    baseline_digest: str | None = None
    effect_digest: str | None = None


_RESULT = [name for name, field in PlanOut.model_fields.items() if not field.is_required()]


class PlanFilters(Paging):
    q: str = Field("", description="Words in the title, the author or the target.")
    status: jobs.Status | None = None
    target: str | None = None


class ChangeFilters(Paging):
    action: list[Action] = Field([], description="Repeat it to allow several.")
    kind: str | None = None
    namespace: str | None = None
    owner: str | None = None
    scope: str | None = None
    applied_by: str | None = Field(
        None,
        description="The address of a Flux or Argo CD object, or `none` for submitted objects.",
    )
    address: str | None = None
    has_spec_changes: bool | None = None
    q: str = Field("", description="Words in the address, the file, or the changed fields.")
    text: str = Field("", description="The same as `q`.")


@router.post("/plans", response={202: Accepted}, openapi_extra=PLAN_FORM)
def create_plan(request: ApiRequest, response: HttpResponse) -> Status[dict[str, Any]]:
    services.may_upload(request.auth)
    plan = services.submit(request.auth, read_plan_form(request), idempotency_key(request))
    response["Location"] = public_url(f"{request.path}/{plan.pk}", request)
    return Status(202, _accepted(request, plan))


@router.get("/plans", response=Listing[PlanOut])
def list_plans(request: ApiRequest, filters: Query[PlanFilters]) -> dict[str, Any]:
    """Newest first."""
    plans = services.visible_plans(request.auth).filter(plans_matching(filters.q))
    if filters.status:
        plans = plans.filter(status=filters.status)
    if filters.target:
        plans = plans.filter(target__name=filters.target)
    page = paginate(plans, "-pk", filters.cursor, filters.limit)
    return {"items": _describe(request, page.items), "next": page.next_url(request)}


@router.get("/plans/{int:plan_id}", response=PlanOut)
def get_plan(request: ApiRequest, plan_id: int) -> dict[str, Any]:
    return _describe(request, [services.get_plan(request.auth, plan_id)])[0]


@router.post("/plans/{int:plan_id}/cancel", response=PlanOut)
def cancel_plan(request: ApiRequest, plan_id: int) -> dict[str, Any]:
    """For its author or an admin. The plan ends as `failed`."""
    plan = services.get_plan(request.auth, plan_id)
    services.cancel(request.auth, plan)
    return _describe(request, [plan])[0]


@router.get("/plans/{int:plan_id}/changes", response=Listing[dict[str, Any]])
def list_changes(
    request: ApiRequest, plan_id: int, filters: Query[ChangeFilters]
) -> dict[str, Any]:
    """As in the plan's JSON, and in that order."""
    rows = services.find_changes(
        services.get_plan(request.auth, plan_id),
        actions=list(filters.action),
        text=f"{filters.q} {filters.text}",
        scope=filters.scope,
        applied_by=filters.applied_by,
        **filters.model_dump(include={"kind", "namespace", "owner", "address", "has_spec_changes"}),
    )
    return filters.of(request, rows.defer("search", "context"), "position", lambda row: row.data)


class ExportOptions(Schema):
    format: results.Format = "json"


_EXPORTS: dict[str, Any] = {"application/json": {}, "text/markdown": {}, "text/html": {}}


@router.get(
    "/plans/{int:plan_id}/export", openapi_extra={"responses": {200: {"content": _EXPORTS}}}
)
def export_plan(
    request: ApiRequest, plan_id: int, options: Query[ExportOptions]
) -> HttpResponseBase:
    """The JSON is byte for byte what `topoplan plan -o json` prints for the same files."""
    return results.export(services.get_plan(request.auth, plan_id), options.format).response()


def _accepted(request: ApiRequest, plan: Plan) -> dict[str, Any]:
    url = public_url(plan.get_absolute_url(), request)
    return {"id": plan.pk, "status": plan.status, "url": url}


def _describe(request: ApiRequest, plans: list[Plan]) -> list[dict[str, Any]]:
    found = standings(plans)
    return [
        {
            **_accepted(request, plan),
            "title": plan.title,
            "ticket": plan.ticket or None,
            "author": plan.author.username,
            "target": plan.target and plan.target.name,
            "workspace": plan.workspace_label if plan.workspace else None,
            "destroy": plan.options.get("destroy", False),
            "supersedes": plan.supersedes_id,
            "created_at": plan.created_at,
            "finished_at": plan.finished_at,
            "progress": {
                "stage": plan.stage,
                "done": plan.units_done,
                "total": plan.units_total,
                "percent": plan.percent,
            },
            "error": plan.error or None,
            "root_choices": plan.root_choices,
            "review_state": found[plan.pk].state,
            "override_reason": plan.override_reason or None,
            "applied_at": plan.applied_at,
            **{name: getattr(plan, name) for name in _RESULT if plan.status == jobs.Status.DONE},
        }
        for plan in plans
    ]
