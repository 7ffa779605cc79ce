"""API tokens. Only their hashes are stored."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.hashing import hash_secret
from dashboard.accounts.models import ApiToken, Role, User, rank
from dashboard.audit.log import record
from dashboard.core.errors import DATABASE_FAULTS, ForbiddenError, InvalidError, NotFoundError
from dashboard.core.validation import save_valid

PREFIX = "tp_"
MAX_DAYS = 3650
# Recording every use would make each read a write.
_USE_RESOLUTION = timedelta(minutes=5)


def authenticate(secret: str) -> User | None:
    """The owner of a valid token, limited to the token's role."""
    token = ApiToken.objects.select_related("user").filter(hashed=hash_secret(secret)).first()
    if token is None or token.state != "active" or not token.user.is_active:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > _USE_RESOLUTION:
        with suppress(*DATABASE_FAULTS):  # A full disk must not stop reads, or the metrics.
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.token = token
    return token.user


@transaction.atomic
def issue_token(
    actor: str, user: User, *, name: str, role: str, expires_at: datetime | None = None
) -> tuple[ApiToken, str]:
    """A new token and its secret. The caller has checked that `actor` may have it."""
    secret = PREFIX + secrets.token_urlsafe(32)
    token = ApiToken(user=user, name=name, role=role, expires_at=expires_at)
    token.hashed, token.hint = hash_secret(secret), secret[: len(PREFIX) + 4]
    save_valid(token)
    details = {"token": token.pk, "name": name, "role": role, "expires_at": expires_at}
    record(actor, "token.created", subject=user.username, details=details)
    return token, secret


def create_token(
    actor: User, owner: User, *, name: str, role: Role, days: int | None
) -> tuple[ApiToken, str]:
    if owner.pk != actor.pk:
        require_role(actor, Role.ADMIN)
        if rank(role) > rank(Role.PLANNER):
            raise ForbiddenError("A token that can approve can be created only by its owner.")
    require_role(actor, role)
    if rank(role) > rank(owner.role):
        raise InvalidError(f"{owner} has the {owner.role} role, so a token cannot have more.")
    # A token cannot outlive itself by making another.
    limits = [expiry_after(days), actor.token.expires_at if actor.token else None]
    expires_at = min(filter(None, limits), default=None)
    return issue_token(actor.username, owner, name=name, role=role, expires_at=expires_at)


def expiry_after(days: int | None) -> datetime | None:
    if days is None:
        return None
    if not 1 <= days <= MAX_DAYS:
        raise InvalidError(f"A token lasts from 1 to {MAX_DAYS} days, or never expires.")
    return timezone.now() + timedelta(days=days)


def visible_tokens(user: User) -> QuerySet[ApiToken]:
    tokens = ApiToken.objects.select_related("user")
    return tokens if user.is_admin else tokens.filter(user=user)


@transaction.atomic
def revoke_token(actor: User, token_id: int) -> ApiToken:
    token = visible_tokens(actor).filter(pk=token_id).first()
    if token is None:
        raise NotFoundError("There is no such token.")
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        details = {"token": token.pk, "name": token.name}
        record(actor.username, "token.revoked", subject=token.user.username, details=details)
    token.refresh_from_db()
    return token
