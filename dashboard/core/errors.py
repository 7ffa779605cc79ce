"""Refusals by services. A page shows the message; the API sends it as an RFC 9457 problem."""

from http import HTTPStatus
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import JsonResponse

from diffs.model.errors import InputError, LimitError, TopoplanError

DATABASE_FAULTS = (OperationalError, InterfaceError)


class ServiceError(Exception):
    """The message is a sentence for the user. `extra` becomes members of the problem document."""

    status = 400

    def __init__(self, message: str, **extra: Any) -> None:
        super().__init__(message)
        self.message = message
        self.extra = extra

    @property
    def headers(self) -> dict[str, str]:
        wait = self.extra.get("retry_after")
        return {"Retry-After": str(wait)} if wait else {}


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class MethodNotAllowedError(ServiceError):
    status = 405


class ConflictError(ServiceError):
    status = 409


class TooLargeError(ServiceError):
    status = 413


class InvalidError(ServiceError):
    """Pass `field=` to say which form field is at fault."""

    status = 422


class RateLimitedError(ServiceError):
    status = 429


class UnavailableError(ServiceError):
    status = 503


def as_service_error(error: Exception) -> ServiceError | None:
    """The refusal that an exception stands for, or None for a bug."""
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, InputError):
        kind = TooLargeError if isinstance(error, LimitError) else InvalidError
        return kind(str(error), file=error.file, line=error.line)
    if isinstance(error, TopoplanError):
        return InvalidError(str(error))
    if isinstance(error, DATABASE_FAULTS):
        return UnavailableError(describe_database_fault(error), retry_after=5)
    return None


def describe_database_fault(error: Exception) -> str:
    if any(sign in str(error).lower() for sign in ("disk is full", "no space left")):
        return "The database cannot be written because its disk is full."
    if "disk i/o error" in str(error).lower():
        return "The database cannot be written. Its disk may be full."
    return "The database is unavailable."


def problem(status: int, detail: str, **extra: Any) -> JsonResponse:
    title = HTTPStatus(status).phrase
    document = {"type": "about:blank", "title": title, "status": status, "detail": detail}
    return JsonResponse(extra | document, status=status, content_type="application/problem+json")


def problem_for(error: ServiceError) -> JsonResponse:
    response = problem(error.status, error.message, **error.extra)
    for name, value in error.headers.items():
        response[name] = value
    return response
