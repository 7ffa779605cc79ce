"""Checks a request that has Terraform configuration, or asks for a destroy. Nothing runs here."""

from dataclasses import replace

from dashboard.accounts.models import User
from dashboard.core.errors import InvalidError
from dashboard.plans.inputs.upload_checks import holds_only_configuration, screen_configuration
from dashboard.plans.requests import PlanRequest
from dashboard.targets.models import Target
from dashboard.workspaces.access import require_allowed


def checked_for_workspace(user: User, request: PlanRequest, target: Target | None) -> PlanRequest:
    """The request, with configuration that was sent as `desired` moved to `terraform`."""
    if not (request.runs_terraform or (target and target.workspace)):
        return request
    if request.desired and not request.terraform and holds_only_configuration(request):
        request = replace(request, desired=[], terraform=request.desired)
    if not request.runs_terraform:
        return request
    require_allowed(user)
    if not (target and target.workspace):
        raise InvalidError("Terraform needs a target that names a workspace.", field="target")
    if not request.desired and (request.base or request.current):
        message = "An old version or a snapshot is for manifests: Terraform has its own state."
        raise InvalidError(message, field="desired")
    if request.terraform:
        screen_configuration(request)
    return request
