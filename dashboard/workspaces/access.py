"""Decides who may run Terraform configuration. It is code, so the admin role is not enough."""

from django.conf import settings

from dashboard.accounts.models import Role, User
from dashboard.core.errors import ForbiddenError

SWITCHED_OFF = (
    "Terraform configuration is not run on this server, since it is code and the operator has not "
    "set TOPOPLAN_TERRAFORM. Upload the output of `terraform show -json PLANFILE` instead."
)


def why_not_allowed(user: User) -> str | None:
    if not settings.TERRAFORM:
        return SWITCHED_OFF
    groups = settings.TERRAFORM_GROUPS
    if user.is_active and user.has_role(Role.PLANNER) and user.groups.filter(name__in=groups):
        return None
    return f"Only planners in {' or '.join(groups)} may run Terraform, and {user} is not one."


def require_allowed(user: User) -> None:
    if reason := why_not_allowed(user):
        raise ForbiddenError(reason)
