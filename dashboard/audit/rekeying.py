"""Changing the digest key. The chain is sealed with it, and records when it changed."""

from datetime import datetime

from django.db import transaction

from dashboard.audit.log import COMMAND_LINE, next_seal, record, seal_key
from dashboard.audit.models import GENESIS, Entry, Head
from dashboard.core.rotation import name_newest_digest_key

_ACTION = "digest-key.changed"


@transaction.atomic
def change_digest_key() -> bool:
    """Move every process to the first digest key at once. False if that is in use already."""
    head, _ = Head.objects.select_for_update().get_or_create(id=1)
    old = seal_key()
    name_newest_digest_key()
    if (new := seal_key()) == old:
        return False
    under_old, under_new = _seals_of_chain(old, new)
    if head.seal == under_old:  # A chain that was tampered with stays broken.
        head.seal = under_new
        head.save()
    record(COMMAND_LINE, _ACTION)
    return True


def digest_key_changed_at() -> datetime | None:
    """Return when the digest key last changed. Digests made before then match none made since."""
    return Entry.objects.filter(action=_ACTION).values_list("at", flat=True).last()


def _seals_of_chain(old: bytes, new: bytes) -> tuple[str, str]:
    """In one reading, so that the entries which are sealed are those which were checked."""
    seals = GENESIS, GENESIS
    for entry_hash in Entry.objects.values_list("hash", flat=True).iterator():
        seals = next_seal(old, seals[0], entry_hash), next_seal(new, seals[1], entry_hash)
    return seals
