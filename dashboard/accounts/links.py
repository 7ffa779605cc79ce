"""One-time sign-in links, which stand in for a first password."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.hashing import hash_secret
from dashboard.accounts.models import LoginLink, Role, User
from dashboard.audit.log import COMMAND_LINE, record
from dashboard.core.errors import ConflictError

LIFETIME = timedelta(hours=24)


@transaction.atomic
def create_login_link(user: User, actor: str = COMMAND_LINE) -> str:
    """The path of a new link."""
    if not user.is_active:
        raise ConflictError(f"{user} is deactivated.")
    secret, now = secrets.token_urlsafe(32), timezone.now()
    LoginLink.objects.filter(expires_at__lte=now).delete()
    LoginLink.objects.create(user=user, hashed=hash_secret(secret), expires_at=now + LIFETIME)
    record(actor, "login-link.created", subject=user.username)
    return reverse("accounts:link", args=[secret])


def invite(actor: User, user: User) -> str:
    require_role(actor, Role.ADMIN)
    if user.sso_identity:
        raise ConflictError(f"{user} signs in through the identity provider.")
    return create_login_link(user, actor.username)


def find_link(secret: str) -> LoginLink | None:
    links = LoginLink.objects.filter(
        hashed=hash_secret(secret), expires_at__gt=timezone.now(), user__is_active=True
    )
    return links.select_related("user").first()


def redeem(link: LoginLink) -> bool:
    """Uses the link up. Of several requests at once, only the one that deletes its row wins."""
    return bool(link.delete()[0])
