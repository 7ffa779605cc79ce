"""Name a running Crossplane function. Only the command line or a target's admin may do that."""

import os
import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from diffs.model.errors import TopoplanError
from diffs.model.hosts import is_loopback
from diffs.model.lazy_regex import lazy

CERTIFICATES: Final = "TOPOPLAN_FUNCTION_CERTS"
_ENDPOINT: Final = lazy(
    r"([a-z0-9][a-z0-9.-]*)=(?:(grpcs?)://)?(\[[0-9a-f:]+\]|[a-z0-9][a-z0-9.-]*):(\d{1,5})",
    re.ASCII | re.IGNORECASE,
)


class Endpoint(NamedTuple):
    # The name in a step's `functionRef`.
    name: str
    address: str
    uses_tls: bool
    # A folder with ca.crt and, for a function that checks its callers, tls.crt and tls.key.
    certificates: str | None = None


def parse_endpoints(texts: Iterable[str]) -> tuple[Endpoint, ...]:
    """Read `NAME=HOST:PORT`. TLS is used beyond this machine, unless a scheme says otherwise."""
    found: dict[str, Endpoint] = {}
    for text in texts:
        parts = _ENDPOINT.fullmatch(text.strip())
        if not parts or not 0 < int(parts[4]) < 2**16:
            raise TopoplanError(
                f"{text!r} does not name a function. Write NAME=HOST:PORT, with grpcs:// before "
                "the host to require TLS, or grpc:// to go without."
            )
        name, scheme, host, port = parts.groups()
        if name in found:
            raise TopoplanError(f"The function {name} is named twice.")
        uses_tls = scheme.lower() == "grpcs" if scheme else not is_loopback(host)
        found[name] = Endpoint(name, f"{host}:{port}", uses_tls, os.environ.get(CERTIFICATES))
    return tuple(found.values())
