"""Bytes to text, as kubectl reads them."""

import codecs
from typing import Final

from diffs.model.errors import InputError

GIT_CRYPT: Final = b"\0GITCRYPT\0"


def peek_text(data: bytes) -> str:
    """Decode any file well enough to search it. Unlike `decode`, this never fails."""
    return data.decode("utf-16" if _is_utf16(data) else "utf-8-sig", errors="replace")


def _is_utf16(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def decode(data: bytes, file: str | None = None, strict: bool = False) -> str:
    """UTF-8, or UTF-16 with a byte order mark. Every line ending becomes LF.

    Other bytes become U+FFFD, unless `strict`.
    """
    text = peek_text(data)
    if "\0" in text:
        cause = "this is a binary file, or UTF-16 without a byte order mark; save it as UTF-8"
        cause = "git-crypt encrypted this file; unlock it" if data.startswith(GIT_CRYPT) else cause
        raise InputError(cause, file, text.count("\n", 0, text.index("\0")) + 1)
    if strict and not _is_utf16(data) and text.count("\ufffd") > data.count("\ufffd".encode()):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError("this is not UTF-8; save the file as UTF-8", file, line)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
