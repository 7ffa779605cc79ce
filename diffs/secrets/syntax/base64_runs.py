"""Decode the base64 in a text, so that what it holds can be searched."""

import binascii
import re
import zlib
from collections.abc import Iterator
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.secrets.syntax.spans import Span

# A run goes on after a line break if its line is as long as `base64` and PEM make them.
_RUN = lazy(
    r"(?:[A-Za-z0-9+/]{60,}+\r?\n[ \t]*+(?=[^\W_]|[+/])(?![\w.-]+:))*+[A-Za-z0-9+/]*+={0,2}"
)
_CANDIDATE = lazy(r"[A-Za-z0-9+/]{10}")
_CAMEL_CASE = lazy(r"[a-z/]*+(?:[A-Z][a-z/]{2,}+)++")
_PRINTABLE = re.compile(rb"[\t\n\r -~]{6,}")
_NOT_DIGITS: Final = b"= \t\r\n"
_GZIP: Final = b"\x1f\x8b"
_LARGEST_UNPACKED: Final = 256 * 1024


def base64_runs(text: str) -> Iterator[tuple[Span, str]]:
    """Yield each run that decodes to text. From binary data, yield the printable stretches."""
    position = 0
    while candidate := _CANDIDATE.search(text, position):
        run = _RUN.match(text, candidate.start()) or candidate
        position = run.end()
        # Paths and hexadecimal digests have letters of one case.
        is_words = run[0].islower() or run[0].isupper() or _CAMEL_CASE.fullmatch(run[0])
        if not is_words and (decoded := _decode(run[0])):
            yield run.span(), decoded


def _decode(run: str) -> str:
    digits = run.encode().translate(None, _NOT_DIGITS)
    data = _bytes_of(digits)
    try:
        if data.startswith(_GZIP):
            data = zlib.decompressobj(wbits=31).decompress(data, _LARGEST_UNPACKED)
        return data.decode()
    except (zlib.error, UnicodeDecodeError):
        # The run may also begin before the base64 does, as in a URL's path.
        shifted = (data, *(_bytes_of(digits[shift:]) for shift in (1, 2, 3)))
        return b"\n".join(_PRINTABLE.findall(b"\0".join(shifted))).decode()


def _bytes_of(digits: bytes) -> bytes:
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")
