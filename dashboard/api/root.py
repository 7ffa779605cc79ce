"""The API's conventions: bearer tokens, rate limits, and problem documents for every error."""

import logging
from functools import wraps
from typing import Any

import orjson
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.urls import URLPattern, URLResolver
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.responses import NinjaJSONEncoder

from dashboard.api.auth import TokenAuth
from dashboard.core.errors import as_service_error, problem, problem_for

logger = logging.getLogger(__name__)

_MEMBERS = {"type": "string", "title": "string", "status": "integer", "detail": "string"}
_PROBLEM = {
    "description": "An RFC 9457 problem document.",
    "content": {
        "application/problem+json": {
            "schema": {
                "type": "object",
                "required": list(_MEMBERS),
                "properties": {name: {"type": kind} for name, kind in _MEMBERS.items()},
            }
        }
    },
}


class _Renderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return orjson.dumps(data, default=NinjaJSONEncoder().default, option=orjson.OPT_UTC_Z)


class _Parser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """Refuses NUL and lone surrogates, which PostgreSQL cannot store."""
        if b"\\u0000" in request.body.replace(b"\\\\", b""):
            raise ValueError("NUL character")
        return orjson.loads(request.body)


def _for_users_only(view: Any) -> Any:
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> Any:
        if request.user.is_authenticated or TokenAuth()(request):
            return view(request, **arguments)
        return _as_problem(AuthenticationError())

    return guarded


class Api(NinjaAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            auth=TokenAuth(),
            renderer=_Renderer(),
            parser=_Parser(),
            docs_url=None,
            docs_decorator=_for_users_only,
            **options,
        )

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["responses"]["default"] = _PROBLEM
        return schema

    @property
    def urls(self) -> tuple[list[URLResolver | URLPattern], str, str]:
        """Tokens take the place of the sign-in that every other route needs."""
        patterns, app_name, namespace = super().urls
        for pattern in patterns:
            if isinstance(pattern, URLPattern):
                login_not_required(pattern.callback)
        return patterns, app_name, namespace

    def on_exception(self, request: HttpRequest, exc: Any) -> HttpResponse:
        return _as_problem(exc)


def _as_problem(error: Exception) -> HttpResponse:
    if refusal := as_service_error(error):
        return problem_for(refusal)
    match error:
        case AuthenticationError():
            response = problem(401, "Send a valid token as 'Authorization: Bearer TOKEN'.")
            response["WWW-Authenticate"] = "Bearer"
            return response
        case ValidationError():
            # Only the place and the rule: the value may be a secret.
            faults = [{"field": str(e["loc"][-1]), "message": e["msg"]} for e in error.errors]
            detail = "; ".join(f"{fault['field']}: {fault['message']}" for fault in faults)
            return problem(422, detail, errors=faults)
        case HttpError():
            return problem(error.status_code, error.message)
        case Http404():
            return problem(404, "There is nothing at this address.")
        case PermissionDenied():
            return problem(403, "This token is not allowed to do that.")
        case BadRequest() | SuspiciousOperation() | MultiPartParserError():
            return problem(400, f"The request cannot be read: {error}")
    logger.error("A request crashed", exc_info=error)
    return problem(500, "topoplan hit an internal error. The log has it under X-Request-ID.")
