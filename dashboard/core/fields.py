"""Model fields that behave alike on SQLite and PostgreSQL."""

from typing import Any

import orjson
from django.core.validators import RegexValidator
from django.db import models


class SealedField(models.BinaryField[bytes, bytes]):
    """Holds the output of `crypto.encrypt`, or nothing. Key rotation rewrites every such field."""


class JsonTextField(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys and refuse \\u0000."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else orjson.loads(value)

    def get_prep_value(self, value: Any) -> str:
        return orjson.dumps(value).decode()


def storable(text: str) -> str:
    """Text without what PostgreSQL refuses: NUL and lone surrogates."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def name_field() -> models.CharField[str, str]:
    """Make the field for a unique name that URLs and commands can hold as it is."""
    message = "Use letters, digits, dots, dashes and underscores; start with a letter or digit."
    validator = RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9._-]*\Z", message)
    return models.CharField(max_length=63, unique=True, validators=[validator])
