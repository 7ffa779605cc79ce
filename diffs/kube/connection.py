"""Send requests to a cluster, with retries, and as dry runs unless told otherwise."""

import copy
import os
import random
import re
import threading
import time
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Final, Literal, TypeAlias
from urllib.parse import unquote_to_bytes, urlencode, urlsplit

import orjson
import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject

from diffs.kube.credentials import Credentials, Grant
from diffs.kube.failures import DroppedError, explain_failure, proxy_refusal
from diffs.kube.kubeconfig import Profile
from diffs.model.errors import ClusterError, TopoplanError
from diffs.model.hosts import is_loopback
from diffs.model.values import Json, Object, as_map

Method: TypeAlias = Literal["GET", "POST", "PATCH", "PUT", "DELETE"]

CONCURRENCY: Final = 8
JSON: Final = "application/json"
APPLY: Final = "application/apply-patch+yaml"
MERGE_PATCH: Final = "application/merge-patch+json"

_TIMEOUT_VARIABLE: Final = "TOPOPLAN_CLUSTER_TIMEOUT"
# An admission webhook may take 30 seconds.
_READ_SECONDS: Final = 35
_CONNECT_SECONDS: Final = 10
_THROTTLED_ATTEMPTS: Final = 10
_FLAKY_ATTEMPTS: Final = 3
_LONGEST_PAUSE: Final = 10
# The server reads an apply patch as YAML, which refuses or folds these when they are sent raw.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: Object
    warnings: tuple[str, ...] = ()
    retry_after: int | None = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def not_found(self) -> bool:
        """Tell whether the API server itself said NotFound. A proxy's 404 page proves nothing."""
        return self.status == 404 and self.body.get("kind") == "Status"

    @property
    def message(self) -> str:
        return str(self.body.get("message") or f"the server answered with HTTP {self.status}")


class Connection:
    """A cluster and credentials for it. Safe to share between threads.

    Whatever it sends is a read or a dry run, unless it came from `for_writing`.
    """

    def __init__(self, profile: Profile) -> None:
        self.server = profile.server
        self.namespace = profile.namespace
        self._transport = _Transport(profile)
        self._writable = False

    def for_writing(self) -> "Connection":
        return self._twin(writable=True)

    def read_only(self) -> "Connection":
        return self._twin(writable=False)

    def _twin(self, writable: bool) -> "Connection":
        twin = copy.copy(self)
        twin._writable = writable
        return twin

    def request(
        self,
        method: Method,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Object | None = None,
        content_type: str = JSON,
    ) -> Response:
        """Send a request. No answer, a 401, a 407 or repeated 429s raise a ClusterError."""
        query = dict(query or {})
        if method != "GET" and not self._writable:
            query["dryRun"] = "All"
            if method == "DELETE":  # Its options are read from the body when there is one.
                body = {**(body or {}), "dryRun": ["All"]}
        url = f"{self.server}{path}?{urlencode(query)}".removesuffix("?")
        payload = None if body is None else _encode(body)
        repeatable = method == "GET" or not self._writable
        response = self._exchange(method, url, payload, content_type, repeatable)
        if response.status == 407:
            raise proxy_refusal(self.server)
        if response.status == 401:
            raise ClusterError(
                f"The cluster at {self.server} did not accept the credentials: "
                "the token or client certificate has expired or is not valid."
            )
        return response

    def _exchange(
        self, method: Method, url: str, payload: bytes | None, content_type: str, repeatable: bool
    ) -> Response:
        """Retry reads and dry runs. Retry a write only after a 429, which changed nothing."""
        for attempt in range(1, _THROTTLED_ATTEMPTS + 1):
            may_repeat = repeatable and attempt < _FLAKY_ATTEMPTS
            try:
                response = self._transport.send(method, url, payload, content_type)
            except DroppedError:
                if may_repeat:
                    continue
                raise
            if response.status != 429 and not (may_repeat and response.status in (502, 503, 504)):
                return response
            if attempt < _THROTTLED_ATTEMPTS:
                _pause(attempt, response.retry_after)
        raise ClusterError(
            f"The cluster at {self.server} is overloaded: "
            f"it answered 429 Too Many Requests {_THROTTLED_ATTEMPTS} times in a row."
        )


class _Transport:
    """Sends one request. It follows no redirect, which could carry credentials away."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._server = profile.server
        self._credentials = Credentials(profile)
        # Credentials never cross a network in clear.
        self._private = self._server.startswith("https:") or _is_loopback(self._server)
        self._seconds = seconds_from_environment(_TIMEOUT_VARIABLE, _READ_SECONDS)
        self._pools: dict[bytes | None, urllib3.PoolManager] = {}
        self._lock = threading.Lock()

    def send(self, method: Method, url: str, payload: bytes | None, content_type: str) -> Response:
        """Send once more after a 401 if there are new credentials. A 401 means no write."""
        request = partial(self._send, method, url, payload, content_type)
        grant = self._credentials.grant()
        response = request(grant)
        if response.status != 401:
            return response
        fresh = self._credentials.renew(grant)
        is_same = (fresh.token, fresh.identity) == (grant.token, grant.identity)
        return response if is_same else request(fresh)

    def _send(
        self, method: Method, url: str, payload: bytes | None, content_type: str, grant: Grant
    ) -> Response:
        headers = self._credentials.headers(grant) if self._private else urllib3.HTTPHeaderDict()
        headers.update({"Accept": JSON, "Content-Type": content_type, "User-Agent": "topoplan"})
        if not self._profile.cluster.get("disable-compression"):
            headers["Accept-Encoding"] = "gzip"
        timeout = urllib3.Timeout(connect=min(_CONNECT_SECONDS, self._seconds), read=self._seconds)
        try:
            answer = self._pool(grant.identity).urlopen(
                method,
                url,
                body=payload,
                headers=headers,
                timeout=timeout,
                retries=False,
                redirect=False,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise explain_failure(error, self._server, self._seconds) from None
        wait = answer.headers.get("Retry-After", "")
        warnings = _WARNING.findall(answer.headers.get("Warning", ""))
        return Response(
            answer.status,
            as_map(_decode(answer.data)),
            tuple(re.sub(r"\\(.)", r"\1", warning) for warning in warnings),
            int(wait) if wait.isdecimal() else None,
        )

    def _pool(self, identity: bytes | None) -> urllib3.PoolManager:
        with self._lock:
            if identity not in self._pools:
                self._pools = {identity: self._open_pool(identity)}
            return self._pools[identity]

    def _open_pool(self, identity: bytes | None) -> urllib3.PoolManager:
        cluster = self._profile.cluster
        configuration = Configuration(host=self._server)
        configuration.connection_pool_maxsize = CONCURRENCY
        configuration.verify_ssl = cluster.get("insecure-skip-tls-verify") is not True
        configuration.tls_server_name = str(cluster.get("tls-server-name") or "")
        if cluster.get("proxy-url") or _is_loopback(self._server):
            configuration.proxy, configuration.no_proxy = cluster.get("proxy-url"), None
        try:
            configuration.proxy_headers = _proxy_headers(configuration.proxy or "")
            pool: urllib3.PoolManager = RESTClientObject(configuration).pool_manager
        except (ValueError, ImportError, AttributeError):
            cause = "it must be an http or https URL, or socks5 with PySocks installed"
            raise ClusterError(f"The proxy for {self._server} cannot be used: {cause}.") from None
        pool.connection_pool_kw["ssl_context"] = self._profile.tls(identity)
        return pool


def _proxy_headers(proxy: str) -> dict[str, str]:
    """Turn the user and password in an HTTP proxy's URL into a header, as urllib3 does not."""
    url = urlsplit(proxy)
    if url.username is None or url.scheme not in ("http", "https"):
        return {}
    credentials = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return {"Proxy-Authorization": f"Basic {b64encode(credentials).decode()}"}


def _encode(body: Object) -> bytes:
    text = orjson.dumps(body).decode()
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _decode(data: bytes) -> Json:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return None


def _pause(attempt: int, retry_after: int | None) -> None:
    seconds = 0.05 * 2**attempt if retry_after is None else retry_after
    time.sleep(min(seconds, _LONGEST_PAUSE) * random.uniform(1, 1.25))


def _is_loopback(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")


def seconds_from_environment(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise TopoplanError(f"{variable} must be a positive whole number, not {text!r}")
    return int(text)
