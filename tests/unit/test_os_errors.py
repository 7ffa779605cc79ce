import socket
import ssl
from http.client import BadStatusLine
from urllib.error import URLError

import pytest

from diffs.model.os_errors import describe_os_error

UNTRUSTED = ssl.SSLCertVerificationError(1, "[SSL: CERTIFICATE_VERIFY_FAILED] (_ssl.c:1006)")
UNTRUSTED.verify_message = "self-signed certificate"


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (URLError(ConnectionRefusedError(111, "Connection refused")), "connection refused"),
        (URLError(socket.gaierror(-2, "Name not known")), "the host name does not resolve"),
        (URLError(UNTRUSTED), "the certificate could not be verified (self-signed certificate)"),
        (URLError("no host given"), "no host given"),
        (TimeoutError("timed out"), "the connection timed out"),
        (PermissionError(13, "Permission denied", "/data/Key"), "/data/Key: permission denied"),
        (BadStatusLine("a secret"), "the answer was incomplete, or was not HTTP"),
    ],
)
def test_a_failure_is_put_into_words(error, words):
    assert describe_os_error(error) == words
