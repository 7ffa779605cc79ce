"""Joins forms to services."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.http import HttpRequest, QueryDict

from dashboard.core.errors import ConflictError, InvalidError, TooLargeError, as_service_error


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data: None leaves it unbound."""
    return request.POST if request.method == "POST" else None


@contextmanager
def shown_on(form: BaseForm) -> Iterator[None]:
    """Turns a service's objection to the input into an error on the form."""
    try:
        yield
    except Exception as error:
        refusal = as_service_error(error)
        if not isinstance(refusal, InvalidError | ConflictError | TooLargeError):
            raise
        field = refusal.extra.get("field")
        form.add_error(field if field in form.fields else None, refusal.message)
