"""Single sign-on. django-allauth speaks OIDC; users and their roles are decided here."""

import re
from http import HTTPStatus
from itertools import count
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_GET

from dashboard.accounts.models import Group, Role, User, add_user
from dashboard.accounts.sign_in import next_url, sign_in_page, start_session
from dashboard.accounts.sso_settings import PROVIDER_ID
from dashboard.accounts.users import change_user, find_user
from dashboard.audit.log import ANONYMOUS, record
from dashboard.core.fields import storable
from dashboard.core.web import public_url
from diffs.model.values import dig

PROVIDER = "(identity provider)"
_NO_ACCESS = "You have no access here. Ask an admin to add you to a group that has."
_GROUPS_LEFT_OUT = (
    "The identity provider did not send your groups, as happens when you are in very many. "
    "Your account is unchanged. Ask an admin to make the provider send only the groups that are "
    "assigned to topoplan."
)


class _Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        """Use the public URL: behind a proxy, the Host header may be an internal name."""
        return public_url(reverse("sso-callback"), request)


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Answers the request in both hooks, so that allauth's own pages are never shown."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        data = sociallogin.account.extra_data
        if "id_token" not in data or data["id_token"].get("sub") != sociallogin.account.uid:
            self.on_authentication_error(request)
        claims = data["id_token"] | data.get("userinfo", {})
        with transaction.atomic():
            user = admit(claims)
            if user:
                start_session(request, user, "oidc")
        if user:
            raise ImmediateHttpResponse(redirect(sociallogin.state.get("next") or "/"))
        problem = _GROUPS_LEFT_OUT if _are_groups_left_out(claims) else _NO_ACCESS
        raise ImmediateHttpResponse(sign_in_page(request, problem, HTTPStatus.FORBIDDEN))

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        problem = "The identity provider did not sign you in. Try again."
        raise ImmediateHttpResponse(sign_in_page(request, problem, HTTPStatus.FORBIDDEN))


def admit(claims: dict[str, Any]) -> User | None:
    """Create or update the user whom the claims describe. Return None to refuse the sign-in.

    Users are matched by issuer and subject, because anyone may choose a name or e-mail address.
    """
    identity = storable(f"{claims['iss']} {claims['sub']}")
    names = _group_names(claims)
    role = settings.OIDC.role_for(names) if settings.OIDC else None
    groups = [group for group in Group.objects.all() if group.name in names]
    user = User.objects.filter(sso_identity=identity).first()
    if user and _are_groups_left_out(claims) and (role != user.role or user.groups.exists()):
        # Unknown groups are no reason to demote the user, nor to trust the role of last time.
        _record_refusal(user.username)
        return None
    if role and user is None:
        new = User(username=_free_name(claims), role=role, sso_identity=identity)
        return add_user(PROVIDER, new, groups)
    if role and user and user.is_active:
        change_user(PROVIDER, user, role=role, groups=groups)
        return user
    if user and not role:
        change_user(PROVIDER, user, role=Role.VIEWER, groups=[])
        user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        # A new unusable password ends the user's sessions.
        user.set_unusable_password()
        user.save(update_fields=["password"])
    _record_refusal(user.username if user else identity)
    return None


def _record_refusal(subject: str) -> None:
    record(ANONYMOUS, "session.refused", subject=subject, details={"method": "oidc"})


def _are_groups_left_out(claims: dict[str, Any]) -> bool:
    """Detect a groups overage: past 200 groups, Entra ID sends a pointer in place of the claim."""
    claim = settings.OIDC.groups_claim if settings.OIDC else ""
    has_pointer = dig(claims, "_claim_names", claim) or (
        claim == "groups" and claims.get("hasgroups")
    )
    return bool(has_pointer) and not _group_names(claims)


def _group_names(claims: dict[str, Any]) -> set[str]:
    """Read the claim by its whole name, or else as a dotted path such as realm_access.roles."""
    claim = settings.OIDC.groups_claim if settings.OIDC else ""
    value = claims.get(claim) or dig(claims, *claim.split("."))
    return {
        name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)
    }


def _free_name(claims: dict[str, Any]) -> str:
    wished = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    stem = re.sub(r"[^\w.@+:-]|^\W", "_", User.normalize_username(wished))[:140]
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in candidates if find_user(name) is None)


@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    provider = Adapter(request).get_provider(request, PROVIDER_ID)
    provider.oauth2_adapter_class = _Client
    try:
        response: HttpResponse = provider.redirect(request, "login", next_url=next_url(request))
    except (OSError, KeyError):
        problem = "The identity provider cannot be reached, or its address is wrong."
        return sign_in_page(request, problem, HTTPStatus.BAD_GATEWAY)
    return response


@login_not_required
def callback(request: HttpRequest) -> HttpResponse:
    response: HttpResponse = OAuth2CallbackView.adapter_view(_Client(request, PROVIDER_ID))(request)
    return response


urlpatterns = [
    path("login/oidc", start, name="sso-start"),
    path("login/oidc/callback", callback, name="sso-callback"),
]
