"""Compare the URLs of Git repositories."""

import re
from typing import Final

from diffs.model.lazy_regex import lazy

_PARTS: Final = lazy(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]*(.*)", re.DOTALL)


def plain_url(url: str) -> str:
    """Give `host/path`, which is the same for the SSH and HTTPS forms, and holds no credentials."""
    parts = _PARTS.fullmatch(url.strip().lower())
    assert parts
    return f"{parts[1]}/{parts[2].rstrip('/').removesuffix('.git')}"


def path_of(plain: str) -> str:
    return plain.partition("/")[2]
