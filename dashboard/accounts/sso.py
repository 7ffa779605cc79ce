"""Single sign-on. django-allauth speaks OIDC; users and their roles are decided here."""

import re
from http import HTTPStatus
from itertools import count
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views as openid
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_GET

from dashboard.accounts.models import Group, Role, User, add_user
from dashboard.accounts.sign_in import next_url, sign_in_page, start_session
from dashboard.accounts.sso_settings import PROVIDER_ID
from dashboard.accounts.users import change_user, find_user
from dashboard.audit.log import ANONYMOUS, record
from dashboard.core.fields import storable
from diffs.model.values import dig

PROVIDER = "(identity provider)"


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Both hooks answer the request themselves, so allauth's own pages are never reached."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        data = sociallogin.account.extra_data
        if "id_token" not in data or data["id_token"].get("sub") != sociallogin.account.uid:
            self.on_authentication_error(request)
        with transaction.atomic():
            user = admit(data["id_token"] | data.get("userinfo", {}))
            if user:
                start_session(request, user, "oidc")
        if user:
            raise ImmediateHttpResponse(redirect(sociallogin.state.get("next") or "/"))
        problem = "You have no access here. Ask an admin to add you to a group that has."
        raise ImmediateHttpResponse(sign_in_page(request, problem, HTTPStatus.FORBIDDEN))

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        problem = "The identity provider did not sign you in. Try again."
        raise ImmediateHttpResponse(sign_in_page(request, problem, HTTPStatus.FORBIDDEN))


def admit(claims: dict[str, Any]) -> User | None:
    """Users are matched by issuer and subject. A name or an e-mail address can be claimed."""
    identity = storable(f"{claims['iss']} {claims['sub']}")
    names = _group_names(claims)
    role = settings.OIDC.role_for(names) if settings.OIDC else None
    groups = [group for group in Group.objects.all() if group.name in names]
    user = User.objects.filter(sso_identity=identity).first()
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
    subject = user.username if user else identity
    record(ANONYMOUS, "session.refused", subject=subject, details={"method": "oidc"})
    return None


def _group_names(claims: dict[str, Any]) -> set[str]:
    """The claim by its whole name, or else by a dotted path such as realm_access.roles."""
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
    try:
        response: HttpResponse = provider.redirect(request, "login", next_url=next_url(request))
    except (OSError, KeyError):
        problem = "The identity provider cannot be reached, or its address is wrong."
        return sign_in_page(request, problem, HTTPStatus.BAD_GATEWAY)
    return response


urlpatterns = [
    path("login/oidc", start, name="sso-start"),
    # allauth looks this route up by its name and argument.
    path("login/<str:provider_id>/callback", openid.callback, name="openid_connect_callback"),
]
