"""Puts a failure of the network or the file system into words, without `[Errno 111]`."""

import socket
import ssl
from urllib.error import URLError


def describe_os_error(error: BaseException) -> str:
    """Return the cause as a phrase that can follow a colon."""
    match error:
        case URLError(reason=BaseException() as wrapped):
            return describe_os_error(wrapped)
        case URLError(reason=reason):
            return str(reason)
        case socket.gaierror():
            return "the host name does not resolve"
        case ssl.SSLCertVerificationError():
            return f"the certificate could not be verified ({error.verify_message.rstrip('.')})"
        case ssl.SSLError():
            why = getattr(error, "reason", None) or "unknown cause"
            return f"the TLS connection failed ({why.lower().replace('_', ' ')})"
        case TimeoutError():
            return "the connection timed out"
        case OSError(strerror=str(cause), filename=file):
            return f"{file}: {cause.lower()}" if file else cause.lower()
        case ConnectionError():
            return "the connection was closed without an answer"
        case OSError():
            return str(error)
    return "the answer was incomplete, or was not HTTP"
