"""Read-only file trees: a real folder, or files held in memory."""

import hashlib
import os
import posixpath
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Final, Protocol

from diffs.model.errors import InputError, LimitError
from diffs.model.limits import DEFAULT_LIMITS, MEGABYTE, Limits

MANIFEST_SUFFIXES: Final = (".yaml", ".yml", ".json")
# A walk stays out of folders that tools fill with thousands of files of their own.
_TOOL_FOLDERS: Final = frozenset({".git", ".terraform", "node_modules"})
_TOOL_FOLDER_MARKERS: Final = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_prose(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".rst", ".adoc", ".html"))


class Tree(Protocol):
    """Paths are absolute and use slashes. In memory, `/` is the top of the upload."""

    # Every file that a build has read, by path. `topoplan submit` packs these.
    files_read: dict[str, bytes]

    def resolve(self, folder: str, relative: str) -> str | None:
        """Resolve `..` and symlinks in a path. Return None if the path leaves the tree."""

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def walk(self, folder: str) -> Iterator[str]:
        """List every file below a folder, sorted, except in `.git` and its like."""

    def children(self, folder: str) -> list[str]:
        """List the names in a folder, sorted. A link is listed under its own name."""

    def read(self, path: str) -> bytes:
        """Read a file as input, and record it in `files_read`."""

    def peek(self, path: str) -> bytes:
        """Read a file to find out what it is, without recording it."""

    def fingerprint(self, path: str) -> bytes:
        """Hash a file's content, whatever its size."""

    def display(self, path: str) -> str:
        """The name to show for a path."""


@dataclass(frozen=True)
class Source:
    """A file or folder that the user named, and the tree around it."""

    tree: Tree
    path: str
    # Files of the folder that the user picked one by one, so their extensions do not matter.
    picked: frozenset[str] = frozenset()


class DanglingLink(bytes):
    """Takes the place of an archive's link that leads to nothing in it, and holds the target.

    The link counts as a file that cannot be read, so that no build passes over it in silence.
    """


def is_dangling(tree: Tree, path: str) -> bool:
    return isinstance(tree, MemoryTree) and isinstance(tree.files.get(path), DanglingLink)


class MemoryTree:
    def __init__(self, files: Mapping[str, bytes], shown_from: str = "/") -> None:
        self.files = {posixpath.normpath("/" + name): data for name, data in files.items()}
        self.files_read: dict[str, bytes] = {}
        self._shown_from = shown_from
        self._sorted = sorted(self.files)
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
        # "0" is the character that follows "/".
        start, stop = (bisect_left(self._sorted, bound) for bound in (prefix, prefix[:-1] + "0"))
        below = self._sorted[start:stop]
        return (p for p in below if _TOOL_FOLDERS.isdisjoint(p[len(prefix) :].split("/")))

    def children(self, folder: str) -> list[str]:
        start = len(folder.rstrip("/")) + 1
        return sorted({path[start:].partition("/")[0] for path in MemoryTree.walk(self, folder)})

    def read(self, path: str) -> bytes:
        self.files_read[path] = self.peek(path)
        return self.files_read[path]

    def peek(self, path: str) -> bytes:
        if path not in self.files:
            raise InputError("no such file", self.display(path))
        if isinstance(data := self.files[path], DanglingLink):
            cause = "this is a link to something that the archive lacks; add that, or remove it"
            raise InputError(cause, self.display(path))
        return data

    def fingerprint(self, path: str) -> bytes:
        data = b"\0link " + self.files[path] if is_dangling(self, path) else self.peek(path)
        return hashlib.sha256(data).digest()

    def display(self, path: str) -> str:
        return posixpath.relpath(path, self._shown_from)


class DiskTree:
    """The local file system. Only the command line uses it; uploads never do."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS, show_absolute: bool = False) -> None:
        self.files_read: dict[str, bytes] = {}
        self._limits = limits
        self._show_absolute = show_absolute
        self._contents: dict[str, bytes] = {}
        self._bytes_read = 0
        self._real_path, self._real_folder = cache(self._resolve), cache(os.path.realpath)
        # The paths that were resolved through a symbolic link, as they were written.
        self.through_links: set[str] = set()
        # The files and folders that Git ignores, if the plan's base is a Git revision.
        self.ignored: set[str] = set()

    def resolve(self, folder: str, relative: str) -> str | None:
        return None if "\0" in relative else self._real_path(posixpath.join(folder, relative))

    def _resolve(self, path: str) -> str:
        folder, name = posixpath.split(path)
        # `realpath` looks at every folder on the way, and most files share theirs.
        real = posixpath.join(self._real_folder(folder), name)
        if name in ("", ".", "..") or os.path.islink(real):  # noqa: PTH114
            real = os.path.realpath(path)
        if real != posixpath.normpath(path):
            self.through_links.add(path)
        return real

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises on overlong names.

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def walk(self, folder: str) -> Iterator[str]:
        found: list[str] = []
        manifests = 0
        visited = {os.path.realpath(folder)}
        for parent, folders, files in os.walk(folder, onerror=self._refuse, followlinks=True):
            if parent != folder and not _TOOL_FOLDER_MARKERS.isdisjoint(files):
                folders.clear()
                continue
            unvisited = []
            # A folder is known by its own name in preference to that of a link to it.
            for name in sorted(folders, key=lambda name: (Path(parent, name).is_symlink(), name)):
                real = os.path.realpath(Path(parent, name))
                if name not in _TOOL_FOLDERS and real not in visited:
                    visited.add(real)
                    unvisited.append(name)
            folders[:] = unvisited
            found += (posixpath.join(parent, name) for name in files if name != ".git")
            manifests += sum(name.endswith(MANIFEST_SUFFIXES) for name in files)
            if manifests > self._limits.max_files:
                cause = f"more than {self._limits.max_files:,} files (TOPOPLAN_MAX_FILES)"
                raise LimitError(cause, self.display(folder))
        return iter(sorted(found))

    def children(self, folder: str) -> list[str]:
        try:
            return sorted({entry.name for entry in Path(folder).iterdir()} - _TOOL_FOLDERS)
        except OSError as error:
            raise InputError(str(error.strerror).lower(), self.display(folder)) from None

    def read(self, path: str) -> bytes:
        self.files_read[path] = self.peek(path)
        return self.files_read[path]

    def peek(self, path: str) -> bytes:
        if path not in self._contents:
            with self._open(path) as file:
                self._count(path, os.fstat(file.fileno()).st_size)
                self._contents[path] = file.read()
        return self._contents[path]

    def fingerprint(self, path: str) -> bytes:
        with self._open(path) as file:
            return hashlib.file_digest(file, "sha256").digest()

    def _open(self, path: str) -> BufferedReader:
        if not self.is_file(path) and Path(path).exists():
            raise InputError("not a regular file", self.display(path))
        try:
            return Path(path).open("rb")
        except OSError as error:
            raise InputError(str(error.strerror).lower(), self.display(path)) from None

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


def is_git_ignored(tree: Tree, path: str, folder: str) -> bool:
    """Say whether Git ignores a path, or a folder on the way to it from `folder`."""
    if isinstance(tree, DiskTree) and tree.ignored:
        while len(path) > len(folder):
            if path in tree.ignored:
                return True
            path = posixpath.dirname(path)
    return False


def walk_committable(tree: Tree, folder: str) -> Iterator[str]:
    """List the files below a folder that can reach a commit."""
    return (path for path in tree.walk(folder) if not is_git_ignored(tree, path, folder))
