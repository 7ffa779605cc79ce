"""Ends the ways in which a user can get in: when a password is set, or access is withdrawn."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from dashboard.accounts import throttle
from dashboard.accounts.models import User
from dashboard.audit.log import record


@transaction.atomic
def set_password(user: User, password: str) -> None:
    """Sets the password, which ends the user's sessions, unused sign-in links and lockout."""
    user.set_password(password)
    user.save(update_fields=["password"])
    user.login_links.all().delete()
    throttle.forget(user.username)
    record(user.username, "user.password-set", subject=user.username)


@transaction.atomic
def end_credentials(actor: str, user: User, reason: str) -> None:
    """Ends the user's sessions, sign-in links and API tokens for good."""
    now = timezone.now()
    user.login_links.all().delete()
    # Django does not index sessions by user.
    sessions = Session.objects.filter(expire_date__gt=now).iterator()
    own = [row.pk for row in sessions if row.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=own).delete()
    active = [token for token in user.tokens.all() if token.state == "active"]
    user.tokens.filter(pk__in=[token.pk for token in active]).update(revoked_at=now)
    for token in active:
        details = {"token": token.pk, "name": token.name}
        record(actor, "token.revoked", subject=user.username, reason=reason, details=details)
