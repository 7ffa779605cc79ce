"""Parses and compares Kubernetes versions."""

import re
from typing import NamedTuple

_NUMBER = r"(0|[1-9]\d{0,8})"
_SEMVER = re.compile(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-[\w.-]+)?(\+[\w.-]+)?\Z", re.ASCII)


class Version(NamedTuple):
    """A version without pre-release and build tags, which Cluster API's upgrade checks ignore."""

    major: int
    minor: int
    patch: int


def parse_version(text: str) -> Version | None:
    match = _SEMVER.match(text)
    return Version(int(match[1]), int(match[2]), int(match[3])) if match else None


def with_v(text: str) -> str:
    return text if not text or text.startswith("v") else f"v{text}"
