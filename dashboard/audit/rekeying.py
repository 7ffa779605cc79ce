"""Changing the digest key. The chain is sealed with it, and records when it changed."""

from datetime import datetime
from functools import partial, reduce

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
    if head.seal == _seal_of_chain(old):  # A chain that was tampered with stays broken.
        head.seal = _seal_of_chain(new)
        head.save()
    record(COMMAND_LINE, _ACTION)
    return True


def is_before_digest_key(moment: datetime) -> bool:
    """Whether a digest made then may be under an earlier key, and so compares with none of now."""
    return Entry.objects.filter(action=_ACTION, at__gte=moment).exists()


def _seal_of_chain(key: bytes) -> str:
    hashes = Entry.objects.values_list("hash", flat=True).iterator()
    return reduce(partial(next_seal, key), hashes, GENESIS)
