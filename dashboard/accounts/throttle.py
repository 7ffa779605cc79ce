"""Limits on sign-in attempts, counted in the database so that every process shares them."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from dashboard.accounts.hashing import hash_secret
from dashboard.accounts.models import SignInAttempts

WINDOW = timedelta(minutes=15)
PER_NAME = 5
PER_ADDRESS = 20


def limits(address: str, name: str | None = None) -> dict[str, int]:
    # Hashed, because people type passwords into the name field.
    found = {hash_secret(f"address {address}"): PER_ADDRESS}
    if name is not None:
        found[hash_secret(f"name {name.casefold()}")] = PER_NAME
    return found


@transaction.atomic
def take_attempt(allowed: Mapping[str, int]) -> bool:
    """Counted before the password is checked, so that parallel guesses gain nothing."""
    SignInAttempts.objects.filter(since__lt=timezone.now() - WINDOW).delete()
    for key, most in allowed.items():
        SignInAttempts.objects.get_or_create(key=key)
        if not SignInAttempts.objects.filter(key=key, count__lt=most).update(count=F("count") + 1):
            return False
    return True


def give_back(allowed: Mapping[str, int]) -> None:
    """An attempt that succeeded does not count."""
    SignInAttempts.objects.filter(key__in=allowed, count__gt=0).update(count=F("count") - 1)
