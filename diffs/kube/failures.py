"""Explain in one sentence why a request got no answer."""

import socket
import ssl
from collections.abc import Iterator

from urllib3 import exceptions

from diffs.model.errors import ClusterError


class NoAnswerError(ClusterError):
    """The request may have reached the server, so a write may have happened."""


class DroppedError(NoAnswerError):
    """The connection closed before the answer was complete."""


def proxy_refusal(server: str) -> ClusterError:
    return ClusterError(
        f"Cannot reach the cluster at {server}: the proxy answered 407. Check the user and "
        "password in the proxy's URL."
    )


def explain_failure(error: Exception, server: str, seconds: float) -> ClusterError:
    causes = list(_causes(error))

    def caused_by(*kinds: type[BaseException]) -> BaseException | None:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    if untrusted := caused_by(ssl.SSLCertVerificationError):
        why = str(getattr(untrusted, "verify_message", "it is not trusted")).rstrip(".")
        return ClusterError(
            f"The certificate of the cluster at {server} could not be verified ({why}); "
            "check the kubeconfig's server and certificate authority."
        )
    if caused_by(exceptions.ProxyError):
        if any("Tunnel connection failed: 407" in str(cause) for cause in causes):
            return proxy_refusal(server)
        return ClusterError(f"Cannot reach the cluster at {server}: the proxy did not connect.")
    if caused_by(exceptions.ConnectTimeoutError):
        refusal = caused_by(OSError)
        why = str(getattr(refusal, "strerror", None) or "the connection timed out").lower()
        why = "its name does not resolve" if caused_by(socket.gaierror) else why
        return ClusterError(f"Cannot reach the cluster at {server}: {why}.")
    if caused_by(exceptions.TimeoutError, TimeoutError):
        return NoAnswerError(
            f"The cluster at {server} timed out: it did not answer within {seconds:g} seconds."
        )
    tls = caused_by(ssl.SSLError)
    if tls and not isinstance(tls, ssl.SSLEOFError):
        why = str(getattr(tls, "reason", None) or "unknown cause").lower().replace("_", " ")
        return NoAnswerError(f"The TLS connection to the cluster at {server} failed: {why}.")
    return DroppedError(f"The cluster at {server} closed the connection without an answer.")


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    wrapped = (part for part in error.args if isinstance(part, BaseException))
    if inner := error.__cause__ or next(wrapped, None):
        yield from _causes(inner)
