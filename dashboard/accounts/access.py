"""Role checks, for services and for views."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from django.http import HttpRequest, HttpResponseBase

from dashboard.accounts.models import Role, User
from dashboard.core.errors import ForbiddenError

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponseBase]


def require_role(user: User, role: Role) -> None:
    if not user.has_role(role):
        holder = "this token has" if user.token and user.token.role != user.role else "you have"
        raise ForbiddenError(
            f"This needs the {role} role, and {holder} the {user.acting_role} role."
        )


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise ForbiddenError("Sign in first.")
    return request.user


def role_required(role: Role) -> Callable[[View[P]], View[P]]:
    def decorate(view: View[P]) -> View[P]:
        @wraps(view)
        def guarded(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            require_role(signed_in(request), role)
            return view(request, *args, **kwargs)

        return guarded

    return decorate
