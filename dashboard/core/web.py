"""Work out the public URL of this server, and the address of a client."""

import re
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest

DEFAULT_PORT = 8000
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


def url_file() -> Path:
    """Return the file in which the running server records its URL for other commands."""
    return Path(settings.DATA_DIR, "server-url")


def public_url(path: str = "", request: HttpRequest | None = None) -> str:
    """An absolute link. Works in commands and workers too."""
    if settings.PUBLIC_URL:
        return f"{settings.PUBLIC_URL}{path}"
    if request is not None:
        return f"{request.scheme}://{request.get_host()}{path}"
    try:
        return url_file().read_text().strip() + path
    except FileNotFoundError:
        return f"http://127.0.0.1:{DEFAULT_PORT}{path}"


def client_ip(request: HttpRequest) -> str:
    """Return the address that the outermost trusted proxy saw. A client can forge those before it.

    Some proxies add the client's port, which differs with each connection, so it is dropped.
    """
    forwarded = request.headers.get("X-Forwarded-For", "").replace(",", " ").split()
    hops = [*forwarded, str(request.META.get("REMOTE_ADDR", ""))]
    hop = str(hops[max(0, len(hops) - 1 - settings.TRUSTED_PROXIES)])
    match = _WITH_PORT.fullmatch(hop)
    return (match[1] or match[2] or hop) if match else hop


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")
