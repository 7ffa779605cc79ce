"""Download over HTTP, within limits, and check the host of every redirect."""

import base64
import time
from collections.abc import Mapping, Sequence
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Final, NamedTuple
from urllib.parse import urljoin
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from diffs.model.limits import MEGABYTE, Limits
from diffs.model.os_errors import describe_os_error
from diffs.remote.addresses import Address, parse_address, require_allowed
from diffs.remote.content import SourceError, too_large, too_slow

_MOST_REDIRECTS: Final = 10
_REDIRECTS: Final = (301, 302, 303, 307, 308)


class UnreachableError(SourceError):
    """No HTTP answer came."""


class Answer(NamedTuple):
    status: int
    headers: Message
    # Empty unless the status is 200.
    body: bytes
    # Where the redirects ended.
    address: Address

    def require_ok(self) -> "Answer":
        if self.status != HTTPStatus.OK:
            raise SourceError(f"{self.address.host} answered {self.status}")
        return self


def basic_authorization(credentials: tuple[str, str] | None) -> dict[str, str]:
    encoded = base64.b64encode(":".join(credentials or ()).encode()).decode()
    return {"Authorization": f"Basic {encoded}"} if credentials else {}


class Web:
    """`allowed_hosts` is None on the command line, where the user may reach any host."""

    def __init__(self, limits: Limits, allowed_hosts: Sequence[str] | None) -> None:
        self._limits, self._allowed = limits, allowed_hosts
        # Without the usual handlers it follows no redirect and opens no other kind of URL.
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
            self._opener.add_handler(handler)

    def get(self, address: Address, headers: Mapping[str, str] | None = None) -> Answer:
        deadline = time.monotonic() + self._limits.max_fetch_seconds
        sent = {"User-Agent": "topoplan", **basic_authorization(address.credentials)}
        sent |= headers or {}
        for _ in range(_MOST_REDIRECTS):
            answer = self._get_once(address, sent, deadline)
            if answer.status not in _REDIRECTS:
                return answer
            schemes = ("https",) if address.scheme == "https" else ("https", "http")
            location = answer.headers.get("Location", "")
            try:
                address = parse_address(join(address, location), *schemes)
            except SourceError as error:
                raise SourceError(f"{address.host} redirects elsewhere, and {error}") from None
            if address.host != answer.address.host:
                sent.pop("Authorization", None)
        raise SourceError(f"{address.host} redirects too often")

    def _get_once(self, address: Address, headers: dict[str, str], deadline: float) -> Answer:
        if self._allowed is not None:
            require_allowed(address, self._allowed)
        request, seconds = Request(address.url, None, headers), deadline - time.monotonic()
        try:
            with self._opener.open(request, timeout=max(seconds, 0.1)) as response:
                body = self._read(response, deadline) if response.status == HTTPStatus.OK else b""
                return Answer(response.status, response.headers, body, address)
        except (OSError, HTTPException, ValueError, OverflowError) as error:
            if time.monotonic() >= deadline:
                raise too_slow(self._limits) from None
            cause = f"{address.host} cannot be reached: {describe_os_error(error)}"
            raise UnreachableError(cause) from None

    def _read(self, response: HTTPResponse, deadline: float) -> bytes:
        body = bytearray()
        while block := response.read1(MEGABYTE):
            body += block
            if len(body) > self._limits.max_fetch_mb * MEGABYTE:
                raise too_large(self._limits)
            if time.monotonic() > deadline:
                raise too_slow(self._limits)
        if response.length:
            raise SourceError("the download was cut short")
        return bytes(body)


def join(base: Address, link: str) -> str:
    """Make a link absolute. One that cannot be parsed is left for `parse_address` to refuse."""
    try:
        return urljoin(base.url, link)
    except ValueError:
        return link
