"""Define the middleware that runs around every request, and the error pages."""

import logging
import re
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from django_htmx.http import HttpResponseClientRedirect
from prometheus_client import Histogram

from dashboard.core import logs, rates
from dashboard.core.errors import (
    DATABASE_FAULTS,
    InvalidError,
    MethodNotAllowedError,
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


class SignInMiddleware(LoginRequiredMiddleware):
    """Sends a visitor to the sign-in page, and from there back to a page that can be opened."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if _is_htmx(request):
            return HttpResponse(status=HTTPStatus.UNAUTHORIZED)  # The page stays, and says so.
        if request.method in ("GET", "HEAD"):
            return super().handle_no_permission(request, view_func)
        # A form's own address may take nothing but POST, so return to the page that held the form.
        page = "/"
        with suppress(ValueError):
            page = urlsplit(request.headers.get("Referer", page)).path
        return redirect_to_login(page)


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
        status = response.status_code
        if status == HTTPStatus.FOUND and request.method == "POST" and _is_htmx(request):
            # The browser would follow it unseen, and the next page's messages would be lost.
            return HttpResponseClientRedirect(response["Location"])
        # Django itself answers an unknown route in HTML, and a wrong method with an empty page.
        if is_api(request) and status >= 400 and "json" not in response.get("Content-Type", ""):
            refusal: HttpResponse = problem(status, f"{HTTPStatus(status).description}.")
        elif status == HTTPStatus.METHOD_NOT_ALLOWED and not response.content:
            message = "Nothing was changed. Go back to the page that you were on, and try again."
            refusal = _refuse(request, MethodNotAllowedError(message))
        else:
            return response
        if "Allow" in response:
            refusal["Allow"] = response["Allow"]
        return refusal

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        error = as_service_error(exception)
        return _refuse(request, error) if error else None


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer a failure outside a view, such as reading a session while the database is down."""
    crash = sys.exception()
    if isinstance(crash, DATABASE_FAULTS) and (error := as_service_error(crash)):
        return _refuse(request, error)
    return defaults.server_error(request)


def _refuse(request: HttpRequest, error: ServiceError) -> HttpResponse:
    if is_api(request):
        return problem_for(error)
    if _is_htmx(request):
        text = "text/plain; charset=utf-8"
        return HttpResponse(error.message, text, error.status, headers=error.headers)
    title = HTTPStatus(error.status).phrase
    context = {"status": error.status, "title": title, "message": error.message}
    # With the request, the page would look the user up in the database.
    source = None if isinstance(error, UnavailableError) else request
    page = render_to_string("refusal.html", context, source)
    return HttpResponse(page, status=error.status, headers=error.headers)


def _is_htmx(request: HttpRequest) -> bool:
    """Reads the header, because a request can fail before `request.htmx` is set."""
    return "HX-Request" in request.headers
