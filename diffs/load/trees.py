"""Read-only file trees: a real folder, or files held in memory."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Final, Protocol

from diffs.model.errors import InputError, LimitError
from diffs.model.limits import DEFAULT_LIMITS, MEGABYTE, Limits

KUSTOMIZATION_FILES: Final = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Tree(Protocol):
    """Paths are absolute and use slashes. In memory, `/` is the top of the upload."""

    # Every file read so far, by path. `topoplan submit` packs these.
    files_read: dict[str, bytes]

    def resolve(self, folder: str, relative: str) -> str | None:
        """The path with `..` and links resolved, or None if it leaves the tree."""

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def walk(self, folder: str) -> Iterator[str]:
        """Every file below a folder, sorted, except in `.git`."""

    def read(self, path: str) -> bytes: ...

    def display(self, path: str) -> str:
        """The name to show for a path."""


@dataclass(frozen=True)
class Source:
    """A file or folder that the user named, and the tree around it."""

    tree: Tree
    path: str
    # Files of the folder that the user picked one by one, so their extensions do not matter.
    picked: frozenset[str] = frozenset()


class MemoryTree:
    def __init__(self, files: Mapping[str, bytes], shown_from: str = "/") -> None:
        self.files = {posixpath.normpath("/" + name): data for name, data in files.items()}
        self.files_read: dict[str, bytes] = {}
        self._shown_from = shown_from
        self._folders = {"/"}
        for path in self.files:
            while (path := posixpath.dirname(path)) not in self._folders:
                self._folders.add(path)

    def resolve(self, folder: str, relative: str) -> str | None:
        if relative.startswith("/"):
            return None
        inside = posixpath.normpath(posixpath.join(folder.lstrip("/"), relative))
        if inside == ".." or inside.startswith("../"):
            return None
        return posixpath.normpath("/" + inside)

    def is_file(self, path: str) -> bool:
        return path in self.files

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def walk(self, folder: str) -> Iterator[str]:
        prefix = folder.rstrip("/") + "/"
        return (p for p in sorted(self.files) if p.startswith(prefix) and "/.git/" not in p)

    def read(self, path: str) -> bytes:
        if path not in self.files:
            raise InputError("no such file", self.display(path))
        self.files_read[path] = self.files[path]
        return self.files[path]

    def display(self, path: str) -> str:
        return posixpath.relpath(path, self._shown_from)


class DiskTree:
    """The local file system. Only the command line uses it; uploads never do."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS, show_absolute: bool = False) -> None:
        self.files_read: dict[str, bytes] = {}
        self._limits = limits
        self._show_absolute = show_absolute
        self._bytes_read = 0
        self._real_path = cache(os.path.realpath)

    def resolve(self, folder: str, relative: str) -> str | None:
        return None if "\0" in relative else self._real_path(posixpath.join(folder, relative))

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises on overlong names.

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def walk(self, folder: str) -> Iterator[str]:
        found: list[str] = []
        visited = {os.path.realpath(folder)}
        for parent, folders, files in os.walk(folder, onerror=self._refuse, followlinks=True):
            unvisited = []
            # A folder is known by its own name in preference to that of a link to it.
            for name in sorted(folders, key=lambda name: (Path(parent, name).is_symlink(), name)):
                real = os.path.realpath(Path(parent, name))
                if name != ".git" and real not in visited:
                    visited.add(real)
                    unvisited.append(name)
            folders[:] = unvisited
            found += (posixpath.join(parent, name) for name in files)
            if len(found) > self._limits.max_files:
                cause = f"more than {self._limits.max_files:,} files (TOPOPLAN_MAX_FILES)"
                raise LimitError(cause, self.display(folder))
        return iter(sorted(found))

    def read(self, path: str) -> bytes:
        if path in self.files_read:
            return self.files_read[path]
        if not self.is_file(path) and Path(path).exists():
            raise InputError("not a regular file", self.display(path))
        try:
            self._count(path, Path(path).stat().st_size)
            data = Path(path).read_bytes()
        except OSError as error:
            raise InputError(str(error.strerror).lower(), self.display(path)) from None
        self.files_read[path] = data
        return data

    def display(self, path: str) -> str:
        return path if self._show_absolute else os.path.relpath(path)

    def _count(self, path: str, size: int) -> None:
        self._bytes_read += size
        limits = self._limits
        if size > limits.max_upload_mb * MEGABYTE:
            cause = f"the file is larger than {limits.max_upload_mb} MB (TOPOPLAN_MAX_UPLOAD_MB)"
            raise LimitError(cause, self.display(path))
        if self._bytes_read > limits.max_unpacked_mb * MEGABYTE:
            cause = f"the files hold over {limits.max_unpacked_mb} MB (TOPOPLAN_MAX_UNPACKED_MB)"
            raise LimitError(cause, self.display(path))

    def _refuse(self, error: OSError) -> None:
        raise InputError(str(error.strerror).lower(), self.display(error.filename))
