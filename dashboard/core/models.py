from django.db import models

from dashboard.core.fields import SealedField


class KeyCheck(models.Model):
    """One row: the digest key's fingerprint, which only the right encryption key can read."""

    sealed = SealedField()

    def __str__(self) -> str:
        return "key check"
