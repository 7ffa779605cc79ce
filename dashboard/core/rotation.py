"""Proves that the keys fit the database, and moves stored data to the newest key."""

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.models import Model

from dashboard.core.crypto import (
    DecryptionError,
    decrypt,
    digest_key_in_use,
    encrypt,
    fingerprint,
    uses_newest_key,
)
from dashboard.core.fields import SealedField
from dashboard.core.models import KeyCheck


def check_keys() -> None:
    """Otherwise a machine with other keys would start, and then fail every job and request."""
    KeyCheck.objects.get_or_create(pk=1, defaults={"sealed": _newest_digest_key()})
    try:
        digest_key_in_use()
    except DecryptionError as error:
        raise ImproperlyConfigured(
            f"{error} Give every machine the same keys, "
            "or restore the keys folder of the data directory."
        ) from None


def name_newest_digest_key() -> None:
    """Switch every process to the newest digest key. The caller must reseal the audit chain."""
    KeyCheck.objects.update_or_create(pk=1, defaults={"sealed": _newest_digest_key()})


def _newest_digest_key() -> bytes:
    return encrypt(fingerprint(settings.DIGEST_KEYS[0]))


def reencrypt_everything() -> int:
    """Re-encrypt stored values and count them. Safe to repeat, and to run beside the servers."""
    return sum(
        _reencrypt(model, field.name)
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if isinstance(field, SealedField)
    )


def _reencrypt(model: type[Model], column: str) -> int:
    rewritten = 0
    for pk in list(model._default_manager.values_list("pk", flat=True)):
        with transaction.atomic():
            row = model._default_manager.filter(pk=pk)
            sealed = row.select_for_update().values_list(column, flat=True).first()
            if sealed and not uses_newest_key(sealed):
                rewritten += row.update(**{column: encrypt(decrypt(sealed))})
    return rewritten
