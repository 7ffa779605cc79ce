"""The files of a root module."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final, TypeAlias

from diffs.model.errors import InputError

# Contents by path, relative to the root module and separated by slashes.
Files: TypeAlias = Mapping[str, bytes]

# The keys of a ConfigMap or Secret cannot hold a slash.
_SLASH: Final = "_._"
_SEGMENT = re.compile(r"(?!\.\.|\.$)[A-Za-z0-9._-]+")
# These would supply programs to run, or stand in for the stored state.
_RESERVED = re.compile(r"(.*/)?(\.terraform|terraform\.d|[^/]*\.tfstate[^/]*)(/.*)?", re.IGNORECASE)
_LONGEST_KEY: Final = 253


def check_files(files: Files) -> None:
    for path in files:
        plain = all(map(_SEGMENT.fullmatch, path.split("/")))
        if not plain or from_key(to_key(path)) != path or len(to_key(path)) > _LONGEST_KEY:
            cause = "a path must be short, relative, and use only letters, digits and . _ - /"
            raise InputError(cause, path)
        if _RESERVED.fullmatch(path):
            raise InputError("state files and installed providers cannot be supplied", path)
        if any(str(parent) in files for parent in Path(path).parents):
            raise InputError("a folder on this path is also a file", path)


def holds_values(path: str) -> bool:
    """Whether a file sets variables, and so belongs in the Secret."""
    return path.endswith((".tfvars", ".tfvars.json"))


def to_key(path: str) -> str:
    return path.replace("/", _SLASH)


def from_key(key: str) -> str:
    return key.replace(_SLASH, "/")


def write_files(files: Files, folder: Path) -> None:
    check_files(files)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
