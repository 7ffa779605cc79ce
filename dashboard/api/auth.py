"""Bearer tokens. A session cookie is never accepted here, so the API needs no CSRF check."""

from django.conf import settings
from django.http import HttpRequest
from ninja.security import HttpBearer

from dashboard.accounts.models import User
from dashboard.accounts.tokens import authenticate
from dashboard.core import rates


class ApiRequest(HttpRequest):
    """A request that TokenAuth has let through."""

    auth: User


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = authenticate(token.strip())
        if user and user.token:
            rates.count("requests", f"token {user.token.pk}", settings.REQUESTS_PER_MINUTE)
        return user
