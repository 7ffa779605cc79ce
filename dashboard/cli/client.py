"""Talks to a dashboard's REST API, for `submit` and `gate`."""

import http.client
import os
import time
import urllib.request
import uuid
from collections.abc import Sequence
from typing import Any, TypeAlias
from urllib.error import HTTPError
from urllib.parse import urlsplit

import click
import orjson
from urllib3 import encode_multipart_formdata

from diffs.model.errors import TopoplanError
from diffs.model.os_errors import describe_os_error

# A name with its text, or with a file's name and content.
Form: TypeAlias = Sequence[tuple[str, str | tuple[str, bytes]]]

_TIMEOUT_SECONDS = 300
_PAUSES = (0.5, 1, 2, 4)
# Once the server has answered, it is worth waiting for it to restart.
_RESTART_PAUSES = (*_PAUSES, *[8] * 12)
_TRANSIENT = (429, 502, 503, 504)

url_option = click.option(
    "--url",
    required=True,
    envvar="TOPOPLAN_URL",
    show_envvar=True,
    help="The dashboard. Its token is read from TOPOPLAN_TOKEN.",
)


class ApiError(TopoplanError):
    """The server refused. `problem` is its RFC 9457 document."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(f"{problem['detail']} (HTTP {status})")
        self.status = status
        self.problem = problem


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """urllib would hand the token to whatever host it is sent to."""


class Client:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/").removesuffix("/api/v1")
        self._token = os.environ.get("TOPOPLAN_TOKEN", "").strip()
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._has_answered = False
        if not _is_http(self._url):
            raise TopoplanError("--url must be an http:// or https:// address")
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise TopoplanError("set TOPOPLAN_TOKEN to a token from `topoplan token create`")

    def get(self, path: str) -> Any:
        return self._json(self.download(path))

    def download(self, path: str) -> bytes:
        return self._send(path, None, {})

    def post(self, path: str, form: Form) -> Any:
        """The idempotency key makes it safe to repeat when an answer is lost."""
        body, content_type = encode_multipart_formdata(form)
        headers = {"Content-Type": content_type, "Idempotency-Key": str(uuid.uuid4())}
        return self._json(self._send(path, body, headers))

    def _send(self, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        headers = headers | {"Authorization": f"Bearer {self._token}", "User-Agent": "topoplan"}
        request = urllib.request.Request(f"{self._url}/api/v1{path}", body, headers)
        for pause in (*(_RESTART_PAUSES if self._has_answered else _PAUSES), None):
            try:
                with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                    self._has_answered = True
                    return bytes(response.read())
            except HTTPError as refusal:
                if refusal.code not in _TRANSIENT or pause is None:
                    raise self._refused(refusal) from None
                asked = refusal.headers.get("Retry-After", "")
                time.sleep(min(60, int(asked)) if asked.isdecimal() else pause)
            except (OSError, http.client.HTTPException) as error:
                if pause is None:
                    cause = describe_os_error(error)
                    raise TopoplanError(f"cannot reach {self._url}: {cause}") from None
                time.sleep(pause)
        raise AssertionError("the last attempt returns or raises")

    def _refused(self, refusal: HTTPError) -> TopoplanError:
        if refusal.headers.get_content_type() == "application/problem+json":
            return ApiError(refusal.code, self._json(refusal.read()))
        moved = refusal.headers.get("Location")
        hint = f"it redirects to {moved}" if moved else "is it a topoplan dashboard?"
        return TopoplanError(f"{self._url} answered {refusal.code} {refusal.reason}; {hint}")

    def _json(self, body: bytes) -> Any:
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError:
            raise TopoplanError(f"{self._url} did not answer as a topoplan dashboard") from None


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
