"""Plans: submitting them, and reading their changes."""

from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse, HttpResponseBase
from ninja import Field, Query, Router, Schema, Status

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.api.plan_form import PLAN_FORM, idempotency_key, read_plan_form
from dashboard.core.jobs import models as jobs
from dashboard.core.web import public_url
from dashboard.plans import services
from dashboard.plans.models import Plan
from dashboard.plans.search import plans_matching
from dashboard.reviews import exports
from dashboard.reviews.listing import RiskFilter, filter_plans
from dashboard.reviews.standing import ReviewState, Standing, standings
from dashboard.reviews.states import State, state_of
from diffs.model.change import Action
from diffs.model.review import Level, RuleOutcome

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


class RejectionOut(Schema):
    plan: int = Field(alias="plan_id")
    by: str = Field(alias="reviewer.username")
    reason: str = Field(alias="comment")
    at: datetime = Field(alias="created_at")


class RuleOut(Schema):
    rule: str
    outcome: Literal[RuleOutcome, "lifted"]
    message: str
    addresses: list[str] = Field(description="The first few of `count` changes.")
    count: int
    group: str | None
    approvals: int | None


class ErasedOut(Schema):
    by: str
    at: datetime
    reason: str


class PlanOut(Accepted):
    """What describes the result is null until the status is `done`."""

    title: str
    ticket: str | None
    author: str
    target: str | None
    repository: str | None = Field(description="The connected repository that it was made from.")
    pull: int | None
    commit: str | None
    caveats: list[str] = Field(description="What a plan from a repository may lack.")
    workspace: str | None = Field(description="The Terraform workspace that it runs in.")
    destroy: bool
    supersedes: int | None
    superseded_by: int | None
    created_at: datetime
    finished_at: datetime | None
    progress: Progress
    error: str | None = Field(description="Why it failed.")
    root_choices: list[str] = Field(description="If it failed for want of a `root`.")
    state: State = Field(description="As on the pages: its review, or what became of its applies.")
    review_state: ReviewState
    required_approvals: int
    approved_by: list[str] = Field(description="The approvals that count now.")
    missing_groups: dict[str, int] = Field(description="The approvals that rules still ask for.")
    denial: str | None = Field(description="Which rule stops it, as a sentence.")
    rules: list[RuleOut] = Field(description="What the target's present rules say of it.")
    rejection: RejectionOut | None = Field(description="Of this plan or another of its input.")
    risk: Level | None = Field(description="The level of its worst risk.")
    override_reason: str | None
    applied_at: datetime | None
    erasure: ErasedOut | None = Field(description="Set if an admin has erased its content.")
    headline: str | None = None
    has_changes: bool | None = None
    has_spec_changes: bool | None = None
    has_errors: bool | None = Field(None, description="Blocked by more than unknown parts.")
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
    q: str = Field("", description="Words in the title, the author or the target, or `#18`.")
    status: jobs.Status | None = None
    target: str | None = None
    repository: str | None = None
    pull: int | None = Field(None, description="A pull request's number.")
    state: list[State] = Field([], description="Repeat it to allow several.")
    risk: list[RiskFilter] = Field([], description="The worst risk. Repeat it to allow several.")


class OtherOptions(Body):
    """An option that is left out stays as it was."""

    live: bool | None = None
    root: list[str] | None = None
    namespace: str | None = None
    strategy: Literal["auto", "two-way", "server-side"] | None = None
    applier: Literal["auto", "kubectl", "helm", "flux", "argo-cd"] | None = None
    field_manager: str | None = None
    force_conflicts: bool | None = None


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
    q: str = Field("", description="Words in the address or the changed fields, or a diff line.")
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
    if filters.repository:
        plans = plans.filter(repository=filters.repository)
    if filters.pull is not None:
        plans = plans.filter(pull=filters.pull)
    page = filter_plans(plans, filters.state, filters.risk, filters.cursor, filters.limit)
    return {"items": _describe(request, page.items), "next": page.next_url(request)}


@router.get("/plans/{int:plan_id}", response=PlanOut)
def get_plan(request: ApiRequest, plan_id: int) -> dict[str, Any]:
    return _describe(request, [services.get_plan(request.auth, plan_id)])[0]


@router.post("/plans/{int:plan_id}/again", response={202: Accepted})
def plan_again(request: ApiRequest, plan_id: int, body: OtherOptions) -> Status[dict[str, Any]]:
    """For its author. Submits the plan's stored files as a new revision."""
    plan = services.get_plan(request.auth, plan_id)
    services.may_upload(request.auth)
    changed = body.model_dump(exclude_none=True)
    if "root" in changed:
        changed["roots"] = changed.pop("root")
    return Status(202, _accepted(request, services.plan_again(request.auth, plan, **changed)))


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
    format: exports.Format = "json"


_EXPORTS: dict[str, Any] = {"application/json": {}, "text/markdown": {}, "text/html": {}}


@router.get(
    "/plans/{int:plan_id}/export", openapi_extra={"responses": {200: {"content": _EXPORTS}}}
)
def export_plan(
    request: ApiRequest, plan_id: int, options: Query[ExportOptions]
) -> HttpResponseBase:
    """The JSON is byte for byte what `topoplan plan -o json` prints for the same files."""
    return exports.download(services.get_plan(request.auth, plan_id), options.format)


def _accepted(request: ApiRequest, plan: Plan) -> dict[str, Any]:
    url = public_url(plan.get_absolute_url(), request)
    return {"id": plan.pk, "status": plan.status, "url": url}


def _review(plan: Plan, standing: Standing) -> dict[str, Any]:
    return {
        "state": state_of(plan, standing),
        "review_state": standing.state,
        "required_approvals": standing.required,
        "approved_by": standing.approvers,
        "missing_groups": standing.missing_groups,
        "denial": standing.denial or None,
        "rules": plan.rule_results,
        "rejection": standing.rejection,
    }


def _describe(request: ApiRequest, plans: list[Plan]) -> list[dict[str, Any]]:
    found = standings(plans)
    return [
        {
            **_accepted(request, plan),
            "title": plan.title,
            "ticket": plan.ticket or None,
            "author": plan.author.username,
            "target": plan.target and plan.target.name,
            "repository": plan.repository or None,
            "pull": plan.pull,
            "commit": plan.git.get("commit"),
            "caveats": plan.git.get("caveats", []),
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
            **_review(plan, found[plan.pk]),
            "superseded_by": plan.superseded_by,
            "risk": plan.risk or None,
            "override_reason": plan.override_reason or None,
            "applied_at": plan.applied_at,
            "erasure": plan.erased_at and {**plan.erasure, "at": plan.erased_at},
            **{name: getattr(plan, name) for name in _RESULT if plan.status == jobs.Status.DONE},
        }
        for plan in plans
    ]
