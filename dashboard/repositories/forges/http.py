"""Calls a forge's JSON API. The token goes to that API alone: no redirect or link is followed."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from functools import cache
from http import HTTPStatus
from http.client import HTTPException
from typing import Any, Final, TypeVar
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

import orjson
from pydantic import TypeAdapter, ValidationError

from dashboard.core.fields import storable
from dashboard.repositories.errors import (
    MissingError,
    MovedError,
    RateLimitError,
    RefusedError,
    RepositoryError,
)
from diffs.model.limits import MEGABYTE
from diffs.model.os_errors import describe_os_error

T = TypeVar("T")

_TIMEOUT_SECONDS: Final = 20
_LARGEST_ANSWER: Final = 50 * MEGABYTE
_MOST_PAGES: Final = 200
_LONGEST_WAIT: Final = 3600
_adapter = cache(TypeAdapter[Any])


class Api:
    def __init__(self, url: str, token: str, headers: Mapping[str, str]) -> None:
        self.url, self._token, self._host = url, token, urlsplit(url).netloc
        self._headers = {"User-Agent": "topoplan", "Content-Type": "application/json", **headers}
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
            self._opener.add_handler(handler)

    def get(self, shape: type[T], path: str) -> T:
        return self.parse(shape, self.send("GET", path))

    def pages(self, shape: type[T], path: str, **query: object) -> Iterator[T]:
        for page in range(1, _MOST_PAGES + 1):
            body, headers = self._call("GET", f"{path}?{urlencode(query | {'page': page})}", None)
            items = self.parse(list[shape], body)  # type: ignore[valid-type]
            yield from items
            if not (items and 'rel="next"' in ", ".join(headers.get_all("Link", []))):
                return
        raise RefusedError(f"{self._host} lists more than {_MOST_PAGES} pages of {path[1:]}.")

    def send(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> bytes:
        return self._call(method, path, None if fields is None else orjson.dumps(fields))[0]

    def parse(self, shape: type[T], body: bytes) -> T:
        try:
            found: T = _adapter(shape).validate_json(body)  # type: ignore[arg-type]
        except ValidationError:
            raise RepositoryError(
                f"{self._host} did not answer as this kind of forge does; "
                "check the forge and the address."
            ) from None
        return found

    def _call(self, method: str, path: str, data: bytes | None) -> tuple[bytes, Message]:
        request = Request(self.url + path, data, self._headers, method=method)
        try:
            with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                body = response.read(_LARGEST_ANSWER)
        except (OSError, HTTPException, ValueError) as error:
            cause = self._without_token(describe_os_error(error))
            raise RepositoryError(f"{self._host} cannot be reached: {cause}.") from None
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._refusal(response.status, response.headers, body)
        return body, response.headers

    def _refusal(self, status: int, headers: Message, body: bytes) -> RepositoryError:
        host, said = self._host, self._reason(body)
        is_spent = "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
        if status == 429 or (status == 403 and (is_spent or "rate limit" in said.lower())):
            message = f"The token has reached the rate limit of {host}; topoplan waits for it."
            return RateLimitError(message, _seconds_to_wait(headers))
        if status == 401:
            return RepositoryError(
                f"{host} refused the token, which is wrong, expired or revoked; give a new one."
            )
        if status < 400:
            return MovedError(
                f"{host} redirects elsewhere, as after a rename; use the repository's new address."
            )
        if status >= 500:
            return RepositoryError(f"{host} is failing, and answered {status}.")
        if status in (404, 410) or said.startswith("No commit found"):  # GitHub gives that a 422.
            return MissingError(f"{host} has no such repository, or the token cannot see it.")
        advice = "; check the token's permissions" if status == 403 else ""
        return RefusedError(f"{host} answered {status}{said and f' ({said})'}{advice}.")

    def _reason(self, body: bytes) -> str:
        with suppress(orjson.JSONDecodeError, AttributeError):
            answer = orjson.loads(body)
            return self._without_token(str(answer.get("message") or answer.get("error") or ""))
        return ""

    def _without_token(self, text: str) -> str:
        return " ".join(storable(text).replace(self._token, "…").split())[:200].rstrip(".")


def _seconds_to_wait(headers: Message) -> float:
    after = headers.get("Retry-After", "")
    reset = headers.get("X-RateLimit-Reset") or headers.get("RateLimit-Reset", "")
    seconds = 60.0
    if after.isdecimal():
        seconds = float(after)
    elif reset.isdecimal() and headers.get("X-RateLimit-Remaining", "0") == "0":
        seconds = float(reset) - time.time()
    return min(max(seconds, 1), _LONGEST_WAIT)
