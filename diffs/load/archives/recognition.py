"""Recognise archives, and check the names in them. The unpacker is apart, as it imports slowly."""

import posixpath
import re

from diffs.model.errors import InputError

BINARY_PLAN = (
    "this is a binary Terraform plan; run `terraform show -json PLANFILE > plan.json` "
    "(or `tofu show -json`) and use that"
)
LONGEST_NAME = 4096
_GZIP_MAGIC = b"\x1f\x8b"
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def is_archive(data: bytes) -> bool:
    return is_zip(data) or is_tar(data) or data.startswith(_GZIP_MAGIC)


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(data: bytes) -> bool:
    return data[257:262] == b"ustar" and b"\0" in data[:257]


def safe_name(name: str, container: str | None = None) -> str:
    """A relative path with slashes. Refuses one that would leave its archive or upload."""
    slashed = name.replace("\\", "/")
    if len(name) > LONGEST_NAME or "\0" in name:
        raise InputError("a file name is too long or holds a NUL", container)
    if _ABSOLUTE.match(slashed) or ".." in slashed.split("/"):
        raise InputError(f"the path {name!r} escapes the archive or upload", container)
    return posixpath.normpath(slashed).encode(errors="replace").decode()
