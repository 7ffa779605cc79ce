"""What happens around every request."""

import logging
import re
import secrets
import sys
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeAlias

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from prometheus_client import Histogram

from dashboard.core import logs, rates
from dashboard.core.errors import (
    DATABASE_FAULTS,
    InvalidError,
    ServiceError,
    UnavailableError,
    as_service_error,
    problem,
    problem_for,
)
from dashboard.core.web import is_api

Handler: TypeAlias = Callable[[HttpRequest], HttpResponseBase]

logger = logging.getLogger("dashboard.activity")
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_DURATION = Histogram(
    "topoplan_http_request_seconds", "Time to answer a request.", ["method", "route", "status"]
)


def observe_requests(get_response: Handler) -> Handler:
    """Gives each request an id, a log line and a place in the metrics."""

    def observe(request: HttpRequest) -> HttpResponseBase:
        offered = request.headers.get("X-Request-ID", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        logs.request_id.set(request_id)
        started = time.monotonic()
        response = get_response(request)
        response["X-Request-ID"] = request_id
        _record(request, response.status_code, time.monotonic() - started)
        return response

    return observe


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    # The route, not the path: a sign-in link holds a secret.
    route = f"/{request.resolver_match.route}" if request.resolver_match else "other"
    method = request.method if request.method in _METHODS else "other"
    _DURATION.labels(method, route, status).observe(seconds)
    facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    logger.info("%s %s %s", method, route, status, extra={"facts": facts})


def keep_out_of_caches(get_response: Handler) -> Handler:
    def mark(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return mark


class ErrorMiddleware(MiddlewareMixin):
    """Applies the checks that all views share, and turns refusals into responses."""

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        try:
            if "%00" in request.get_full_path():
                raise InvalidError("The address holds a NUL character.")
            if not is_api(request) and request.user.is_authenticated:
                rates.count("requests", request.user.pk, settings.REQUESTS_PER_MINUTE)
        except ServiceError as error:
            return _refuse(request, error)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Django itself answers an unknown route or method, in HTML."""
        status = response.status_code
        if status < 400 or not is_api(request) or "json" in response.get("Content-Type", ""):
            return response
        refusal = problem(status, f"{HTTPStatus(status).description}.")
        if "Allow" in response:
            refusal["Allow"] = response["Allow"]
        return refusal

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        error = as_service_error(exception)
        return _refuse(request, error) if error else None


def server_error(request: HttpRequest) -> HttpResponse:
    """For what fails outside a view, such as reading the session while the database is down."""
    crash = sys.exception()
    if isinstance(crash, DATABASE_FAULTS) and (error := as_service_error(crash)):
        return _refuse(request, error)
    return defaults.server_error(request)


def _refuse(request: HttpRequest, error: ServiceError) -> HttpResponse:
    if is_api(request):
        return problem_for(error)
    title = HTTPStatus(error.status).phrase
    context = {"status": error.status, "title": title, "message": error.message}
    # With the request, the page would look the user up in the database.
    source = None if isinstance(error, UnavailableError) else request
    page = render_to_string("refusal.html", context, source)
    return HttpResponse(page, status=error.status, headers=error.headers)
