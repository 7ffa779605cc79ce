"""Appending to the chain."""

import hmac
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from dashboard.audit.models import Entry, Head
from dashboard.core.crypto import derive_key
from dashboard.core.fields import storable
from diffs.model.values import canonical

# Actors that are not users. No user name can hold brackets.
SYSTEM = "(topoplan)"
COMMAND_LINE = "(command line)"
ANONYMOUS = "(anonymous)"


def record(
    actor: str,
    action: str,
    *,
    subject: str = "",
    target: str = "",
    plan: str = "",
    reason: str = "",
    details: Mapping[str, Any] | None = None,
) -> Entry:
    """Append an entry within the caller's transaction.

    The chain stays locked until that transaction ends. Lock other rows first, or two writers can
    deadlock on PostgreSQL.
    """
    with transaction.atomic():
        head, _ = Head.objects.select_for_update().get_or_create(id=1)
        entry = Entry(
            seq=head.seq + 1,
            at=timezone.now(),
            actor=actor,
            action=action,
            subject=storable(subject),
            target=target,
            plan=plan,
            reason=storable(reason),
            details=canonical(dict(details or {})).decode(),
            previous_hash=head.hash,
        )
        entry.hash = entry.computed_hash()
        entry.save()
        head.seq, head.hash = entry.seq, entry.hash
        head.seal = next_seal(seal_key(), head.seal, entry.hash)
        head.save()
    return entry


def seal_key() -> bytes:
    return derive_key("audit")


def next_seal(key: bytes, seal: str, entry_hash: str) -> str:
    return hmac.new(key, (seal + entry_hash).encode(), "sha256").hexdigest()
