"""Check a URL that came from a file, before any program or socket sees it."""

import re
from collections.abc import Sequence
from typing import Final, NamedTuple
from urllib.parse import unquote

from diffs.model.hosts import is_loopback
from diffs.model.wording import some_of
from diffs.remote.content import SourceError

_HOST: Final = r"[a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\]"
# Strict, so that git, helm and Python cannot disagree on which host a URL names.
_URL: Final = re.compile(
    rf"(?P<scheme>[a-z]+)://(?:(?P<user>[\w.~+][\w.~%:+=!$&*,;-]*)@)?(?P<host>{_HOST})"
    r"(?::(?P<port>\d{1,5}))?(?P<path>(?:/[!-\[\]-~]*)?)",
    re.ASCII | re.IGNORECASE,
)
_SCP: Final = re.compile(
    rf"(?P<user>\w[\w.-]*)@(?P<host>{_HOST}):(?P<path>[\w/~.][\w/~.+-]*)", re.ASCII | re.IGNORECASE
)
ALLOWED_HOST: Final = re.compile(rf"(?:\*\.)?(?:{_HOST})(?::\d{{1,5}})?", re.ASCII | re.IGNORECASE)
_USUAL_PORTS: Final = {"http": 80, "https": 443}


class Address(NamedTuple):
    scheme: str
    # With the port, if the URL has one that is not its scheme's own.
    host: str
    # With the query.
    path: str
    # USER:PASSWORD, as written in the URL.
    login: str = ""

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback(re.sub(r":\d+$", "", self.host))

    @property
    def credentials(self) -> tuple[str, str] | None:
        user, _, password = self.login.partition(":")
        return (unquote(user), unquote(password)) if self.login else None


def parse_address(url: str, *schemes: str) -> Address:
    if "ssh" in schemes and (parts := _SCP.fullmatch(url)):
        return Address("ssh", parts["host"].lower(), parts["path"], parts["user"])
    parts = _URL.fullmatch(url)
    if not parts or (scheme := parts["scheme"].lower()) not in schemes:
        allowed = some_of([f"{one}://" for one in schemes])
        raise SourceError(f"only well-formed {allowed} URLs are fetched")
    port = int(parts["port"] or 0)
    host = parts["host"].lower() + (f":{port}" if port not in (0, _USUAL_PORTS.get(scheme)) else "")
    return Address(scheme, host, parts["path"].partition("#")[0], parts["user"] or "")


def require_allowed(address: Address, allowed: Sequence[str]) -> None:
    """Match `HOST`, `HOST:PORT` or `*.DOMAIN`. Without a port, only the usual ports match."""
    names = {address.host}
    if not re.search(r":\d+$", address.host):
        names.add(f"{address.host}:{_USUAL_PORTS.get(address.scheme, 443)}")
    for rule in map(str.lower, allowed):
        if any(name.endswith(rule[1:]) if rule[0] == "*" else name == rule for name in names):
            return
    raise SourceError(f"this server may not fetch from {address.host} (TOPOPLAN_FETCH_HOSTS)")
