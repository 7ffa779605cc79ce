"""Targets. Every route here is for admins, and none returns a credential."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.api.plans import RuleOut
from dashboard.core.errors import InvalidError
from dashboard.core.uploads import uploaded_files
from dashboard.reviews import rechecks
from dashboard.targets import services
from dashboard.targets.models import DEFAULT_APPROVAL_HOURS, DEFAULT_APPROVALS, Source, Target

router = Router(tags=["targets"])

_SNAPSHOT_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["snapshot"],
                "properties": {"snapshot": {"type": "string", "format": "binary"}},
            }
        }
    },
}


class Workspace(Body):
    """A Terraform workspace in a live target's cluster."""

    purpose: str
    namespace: str
    name: str


class TargetSettings(Schema):
    description: str = ""
    source: Source = Field(Source.NONE, description="A kubeconfig or a snapshot implies it.")
    plan_only: bool = False
    workspace: Workspace | None = None
    required_approvals: int = DEFAULT_APPROVALS
    approvals_for_deletions: int = 0
    approvals_for_rollouts: int = 0
    approval_hours: int = DEFAULT_APPROVAL_HOURS
    waive_no_changes: bool = False
    needs_forge_names: bool = Field(False, description="Of those who review pull requests.")
    visible_to: list[str] = Field([], description="Group names. Empty for everyone.")
    approver_groups: list[str] = Field([], description="Group names. Empty for any approver.")
    ignore_rules: str = Field("", description="YAML.")
    rules: str = Field("", description="The team's own rules, as YAML with conditions in CEL.")
    functions: str = Field("", description="Running Crossplane functions, as NAME=HOST:PORT lines.")
    drift_minutes: int = Field(0, description="Between drift checks. With 0, only on request.")


class TargetChanges(TargetSettings, Body):
    kubeconfig: str | None = None
    snapshot: str | None = Field(None, description="YAML or JSON text.")

    def given(self) -> dict[str, Any]:
        values = self.model_dump(mode="json", exclude_unset=True)
        if text := values.pop("snapshot", None):
            values["snapshot"] = ("snapshot.yaml", text.encode())
        return values


class NewTarget(TargetChanges):
    name: str


class TargetOut(TargetSettings):
    name: str
    live: bool
    server: str
    snapshot_at: datetime | None


class ConnectionOut(Schema):
    connected: bool
    message: str


class RulesIn(Body):
    rules: str


class TriedPlan(Schema):
    id: int
    title: str
    results: list[RuleOut]


class TrialOut(Schema):
    plans: list[TriedPlan]
    warnings: list[str]


def _show(target: Target) -> dict[str, Any]:
    facts = {"name": target.name, "live": target.is_live, "workspace": target.workspace or None}
    return services.settings_of(target) | facts


@router.get("/targets", response=Listing[TargetOut])
def list_targets(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, services.list_targets(request.auth), show=_show)


@router.post("/targets", response={201: TargetOut})
def create_target(request: ApiRequest, body: NewTarget) -> dict[str, Any]:
    return _show(services.create_target(request.auth, **body.given()))


@router.get("/targets/{name}", response=TargetOut)
def get_target(request: ApiRequest, name: str) -> dict[str, Any]:
    return _show(services.managed_target(request.auth, name))


@router.patch("/targets/{name}", response=TargetOut)
def update_target(request: ApiRequest, name: str, body: TargetChanges) -> dict[str, Any]:
    """What is left out stays as it is."""
    return _show(services.update_target(request.auth, name, **body.given()))


@router.delete("/targets/{name}", response={204: None})
def delete_target(request: ApiRequest, name: str) -> None:
    services.delete_target(request.auth, name)


@router.post(
    "/targets/{name}/snapshot", response=TargetOut, openapi_extra={"requestBody": _SNAPSHOT_BODY}
)
def store_snapshot(request: ApiRequest, name: str) -> dict[str, Any]:
    """Compare this target's plans with the uploaded file from now on."""
    services.managed_target(request.auth, name)
    files = uploaded_files(request, "snapshot")
    if len(files) != 1:
        raise InvalidError("Send one file or archive as 'snapshot'.", field="snapshot")
    return _show(services.update_target(request.auth, name, snapshot=files[0]))


@router.post("/targets/{name}/test", response=ConnectionOut)
def check_connection(request: ApiRequest, name: str) -> ConnectionOut:
    connected, message = services.check_connection(request.auth, name)
    return ConnectionOut(connected=connected, message=message)


@router.post("/targets/{name}/rules/try", response=TrialOut)
def try_rules(request: ApiRequest, name: str, body: RulesIn) -> dict[str, Any]:
    """Check the rules, and say what they would have said of the latest plans. Nothing is saved."""
    trial = rechecks.try_rules(request.auth, name, body.rules)
    plans = [{"id": plan.pk, "title": plan.title, "results": found} for plan, found in trial.plans]
    return {"plans": plans, "warnings": trial.warnings}
