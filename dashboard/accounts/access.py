"""Role checks. Services make them, so pages and the API cannot differ."""

from django.http import HttpRequest

from dashboard.accounts.models import Role, User
from dashboard.core.errors import ForbiddenError


def require_role(user: User, role: Role) -> None:
    if not user.has_role(role):
        holder = "you have" if user.acting_role == user.role else "this token has"
        raise ForbiddenError(
            f"This needs the {role} role, and {holder} the {user.acting_role} role."
        )


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise ForbiddenError("Sign in first.")
    return request.user
