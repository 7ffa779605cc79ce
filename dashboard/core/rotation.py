"""Proves that the keys fit the database, and moves stored data to the newest key."""

import hmac

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.models import Model

from dashboard.core.crypto import DecryptionError, decrypt, derive_key, encrypt, uses_newest_key
from dashboard.core.fields import SealedField
from dashboard.core.models import KeyCheck


def check_keys() -> None:
    """Otherwise a machine with other keys would fail jobs and break the audit chain."""
    expected = derive_key("key check")
    check, _ = KeyCheck.objects.get_or_create(pk=1, defaults={"sealed": encrypt(expected)})
    try:
        if hmac.compare_digest(decrypt(check.sealed), expected):
            return
        variable = "TOPOPLAN_DIGEST_KEY"
    except DecryptionError:
        variable = "TOPOPLAN_ENCRYPTION_KEY"
    raise ImproperlyConfigured(
        f"the database was written with another {variable}; "
        "give every machine the same keys, or restore the keys folder of the data directory"
    )


def reencrypt_everything() -> int:
    """How many values were rewritten. It can run beside the servers, and can be repeated."""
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
