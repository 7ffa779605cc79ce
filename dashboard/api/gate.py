"""For pipelines that deploy by other means: is exactly this input approved for this target?"""

from datetime import datetime
from typing import Any, Literal

from ninja import Form, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.core.errors import InvalidError
from dashboard.core.uploads import uploaded_files
from dashboard.core.web import public_url
from dashboard.plans.models import Plan
from dashboard.plans.requests import Options, split_commas, values_upload
from dashboard.reviews import gate
from dashboard.targets.models import Target
from dashboard.targets.visibility import get_target

router = Router(tags=["gate"])


class OverrideOut(Schema):
    by: str
    reason: str


class ApprovalOut(Schema):
    plan: int
    url: str
    target: str
    author: str
    digest: str
    intent_digest: str
    blocked: bool
    basis: Literal["reviews", "override", "waiver"]
    required_approvals: int
    approved_by: list[str]
    override: OverrideOut | None
    expires_at: datetime


class GateForm(Schema):
    root: list[str] = []
    all_roots: bool = False
    no_follow: bool = False
    repo_url: list[str] = []
    namespace: str = "default"
    set: list[str] = []
    release: str = ""
    kube_version: str = ""
    api_versions: list[str] = []


@router.get("/targets/{name}/approvals/{digest}", response=ApprovalOut)
def get_approval(request: ApiRequest, name: str, digest: str) -> dict[str, Any]:
    """The valid approval of an input, or 404. A plan's `intent_digest` and `digest` both work."""
    target = get_target(request.auth, name)
    return _approval(request, target, gate.plans_with_digest(target, digest))


@router.post("/targets/{name}/gate", response=ApprovalOut)
def check_input(request: ApiRequest, name: str, form: Form[GateForm]) -> dict[str, Any]:
    """The same for the files sent as `desired` and `values`. They are digested and not stored."""
    target = get_target(request.auth, name)
    # A misspelt field would otherwise find the approval of something else.
    texts = request.POST.keys() - GateForm.model_fields
    if stray := {*texts, *request.FILES} - {"desired", "values", "pins"}:
        fields = ", ".join(GateForm.model_fields)
        raise InvalidError(f"Send `desired` and any of values, pins, {fields}; not {min(stray)!r}.")
    options = Options(
        namespace=form.namespace,
        roots=[root for root in form.root if root],
        all_roots=form.all_roots,
        no_follow=form.no_follow,
        repo_urls=[url for url in form.repo_url if url],
        release=form.release,
        kube_version=form.kube_version,
        api_versions=split_commas(*form.api_versions),
    )
    values = values_upload(uploaded_files(request, "values"), form.set)
    digest = gate.digest_input(request.auth, uploaded_files(request, "desired"), values, options)
    plans = gate.plans_of_input(target, digest, uploaded_files(request, "pins"))
    return _approval(request, target, plans)


def _approval(request: ApiRequest, target: Target, plans: list[Plan]) -> dict[str, Any]:
    plan, standing = gate.valid_approval(target, plans)
    return {
        "plan": plan.pk,
        "url": public_url(plan.get_absolute_url(), request),
        "target": target.name,
        "author": plan.author.username,
        "digest": plan.digest,
        "intent_digest": plan.intent_digest,
        "blocked": plan.blocked,
        "expires_at": standing.expires_at,
        **standing.authority(),
    }
