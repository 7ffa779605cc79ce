"""Limits sign-in attempts. They are counted in the database, so every process sees them."""

from collections.abc import Mapping
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from dashboard.accounts.hashing import hash_secret
from dashboard.accounts.models import SignInAttempts

WINDOW = timedelta(minutes=15)
PER_NAME = 5
PER_ADDRESS = 20


def limits(address: str, name: str | None = None) -> dict[str, int]:
    """Return the counters that an attempt goes against, each with its limit."""
    # Hashed, because people type passwords into the name field.
    found = {hash_secret(f"address {_network_of(address)}"): PER_ADDRESS}
    if name is not None:
        found[_name_key(name)] = PER_NAME
    return found


def _name_key(name: str) -> str:
    return hash_secret(f"name {name.casefold()}")


def _network_of(address: str) -> str:
    """Count an IPv6 client by its /64 network, within which it can change its address at will."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))


@transaction.atomic
def take_attempt(allowed: Mapping[str, int]) -> bool:
    """Count an attempt, and return whether it is within the limits.

    Call this before checking the password, so that parallel guesses gain nothing.
    """
    SignInAttempts.objects.filter(since__lt=timezone.now() - WINDOW).delete()
    for key, most in allowed.items():
        SignInAttempts.objects.get_or_create(key=key)
        if not SignInAttempts.objects.filter(key=key, count__lt=most).update(count=F("count") + 1):
            return False
    return True


def give_back(allowed: Mapping[str, int]) -> None:
    """Uncount an attempt that succeeded."""
    SignInAttempts.objects.filter(key__in=allowed, count__gt=0).update(count=F("count") - 1)


def forget(name: str, address: str | None = None) -> None:
    """Lift the lockout of a name, and of the address from which its owner proved who they are."""
    keys = [_name_key(name)] if address is None else list(limits(address, name))
    SignInAttempts.objects.filter(key__in=keys).delete()
