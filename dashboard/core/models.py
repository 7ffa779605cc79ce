from django.db import models

from dashboard.core.fields import SealedField


class KeyCheck(models.Model):
    """One row, which only the keys that this database was written with can read."""

    sealed = SealedField()

    def __str__(self) -> str:
        return "key check"
