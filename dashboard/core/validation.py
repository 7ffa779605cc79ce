"""Model validation for services, so that pages and the API enforce the same rules."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model

from dashboard.core.errors import ConflictError, InvalidError


def save_valid(row: Model) -> None:
    """Raises InvalidError for a bad field, and ConflictError for a name that is taken."""
    try:
        row.full_clean(validate_unique=False, validate_constraints=False)
    except ValidationError as error:
        field, (message, *_) = next(iter(error.message_dict.items()))
        raise InvalidError(message, field=None if field == NON_FIELD_ERRORS else field) from None
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise ConflictError(f"The {row._meta.verbose_name} {row} already exists.") from None
