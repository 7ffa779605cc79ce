"""Reading a request."""

from django.http import HttpRequest

from dashboard.core.errors import InvalidError


def number(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InvalidError(f"The {name} in this address must be a whole number.")
    return int(text) if text else None
