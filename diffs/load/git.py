"""The files of a Git revision, read from the object store and never checked out."""

import os
import posixpath
import subprocess
from collections.abc import Iterator
from pathlib import Path

from diffs.load.archives import is_archive
from diffs.load.sources import STDIN, open_upload
from diffs.load.trees import MemoryTree, Source
from diffs.model.errors import InputError, LimitError, TopoplanError
from diffs.model.limits import DEFAULT_LIMITS, MEGABYTE, Limits

_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 40
_FILES_PER_CALL = 500


def open_revision(ref: str, path: str, limits: Limits = DEFAULT_LIMITS) -> Source | None:
    """What `path` held at `ref`, or None if it did not exist then."""
    if path == STDIN:
        raise TopoplanError("--base-ref needs files in a Git repository, not standard input")
    if not ref:
        raise TopoplanError("--base-ref is empty")
    real = Path(path).resolve()
    folder = real if real.is_dir() else real.parent
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).rstrip("\n"))
    found = _git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{tree}}", about=ref)
    tree = GitTree(top, found.decode().strip(), limits)
    inside = tree.resolve("/", _as_written(path, top))
    if inside is None or not (tree.is_file(inside) or tree.is_folder(inside)):
        return None
    if tree.is_file(inside) and is_archive(tree.read(inside)):
        return open_upload([(real.name, tree.read(inside))], limits)[0]
    return Source(tree, inside)


def _as_written(path: str, top: Path) -> str:
    """The path from the top of the repository. Links in there may have led elsewhere before."""
    given = Path(path).absolute()
    entrance = given
    for parent in given.parents:
        if not parent.resolve().is_relative_to(top):
            break
        entrance = parent
    return (entrance.resolve().relative_to(top) / given.relative_to(entrance)).as_posix()


def _git(folder: Path, *arguments: str, stdin: bytes = b"", about: str | None = None) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except OSError as error:
        raise TopoplanError(f"--base-ref cannot run git: {error.strerror}") from None
    if done.returncode and about:
        raise TopoplanError(f"--base-ref: Git has no revision {about!r}; fetch it first")
    if done.returncode:
        raise TopoplanError(f"--base-ref: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


class GitTree(MemoryTree):
    """Lists a revision at once, and fetches the content of files as they are needed."""

    def __init__(self, top: Path, tree_id: str, limits: Limits) -> None:
        self._top, self._limits = top, limits
        self._entries: dict[str, tuple[str, str, int]] = {}
        for row in _git(top, "ls-tree", "-r", "-l", "-z", tree_id).split(b"\0")[:-1]:
            facts, _, name = os.fsdecode(row).partition("\t")
            mode, _, object_id, size = facts.split()
            self._entries[f"/{name}"] = mode, object_id, 0 if mode == _SUBMODULE else int(size)
        here = os.path.relpath(Path.cwd().resolve(), top)
        shown_from = "/" if here.startswith("..") else posixpath.normpath(f"/{here}")
        super().__init__({name[1:]: b"" for name in self._entries}, shown_from)
        self._blobs: dict[str, bytes] = {}
        self._bytes_read = 0

    def resolve(self, folder: str, relative: str) -> str | None:
        if relative.startswith("/"):
            return None
        here: list[str] = []
        ahead = f"{folder}/{relative}".split("/")[::-1]
        links = 0
        while ahead:
            part = ahead.pop()
            if part == ".." and not here:
                return None
            here = here[:-1] if part == ".." else here + [part] * (part not in ("", "."))
            path = "/" + "/".join(here)
            mode = self._mode(path)
            if mode == _SUBMODULE:
                cause = "--base-ref cannot read a submodule; check it out and use --base"
                raise InputError(cause, self.display(path))
            if mode == _LINK:
                target, links = os.fsdecode(self._blob(path)), links + 1
                if target.startswith("/") or links > _MOST_LINKS:
                    return None
                here.pop()
                ahead += target.split("/")[::-1]
        return "/" + "/".join(here)

    def walk(self, folder: str) -> Iterator[str]:
        found = list(self._walk(folder, folder, {folder}))
        if len(found) > self._limits.max_files:
            cause = f"more than {self._limits.max_files:,} files (TOPOPLAN_MAX_FILES)"
            raise LimitError(cause, self.display(folder))
        self._fetch([p for p in found if p in self._entries and p.endswith((".yaml", ".yml"))])
        return iter(found)

    def _walk(self, folder: str, top: str, visited: set[str]) -> Iterator[str]:
        for path in super().walk(folder):
            target = self.resolve("/", path[1:]) if self._mode(path)[:3] != "100" else path
            if target is None or not self.is_folder(target):
                yield path
            elif target not in visited and not target.startswith(top.rstrip("/") + "/"):
                visited.add(target)
                yield from self._walk(target, top, visited)

    def read(self, path: str) -> bytes:
        target = self.resolve("/", path[1:])
        if target not in self._entries:
            raise InputError("no such file in that revision", self.display(path))
        self.files_read[path] = self._blob(target)
        return self.files_read[path]

    def _mode(self, path: str) -> str:
        return self._entries[path][0] if path in self._entries else ""

    def _blob(self, path: str) -> bytes:
        self._fetch([path])
        return self._blobs[path]

    def _fetch(self, paths: list[str]) -> None:
        wanted = [path for path in paths if path not in self._blobs]
        self._bytes_read += sum(self._entries[path][2] for path in wanted)
        if self._bytes_read > self._limits.max_unpacked_mb * MEGABYTE:
            megabytes = self._limits.max_unpacked_mb
            raise LimitError(f"the revision holds over {megabytes} MB (TOPOPLAN_MAX_UNPACKED_MB)")
        for start in range(0, len(wanted), _FILES_PER_CALL):
            batch = wanted[start : start + _FILES_PER_CALL]
            ids = "".join(f"{self._entries[path][1]}\n" for path in batch)
            output, offset = _git(self._top, "cat-file", "--batch", stdin=ids.encode()), 0
            for path in batch:
                offset = output.index(b"\n", offset) + 1
                self._blobs[path] = output[offset : offset + self._entries[path][2]]
                offset += self._entries[path][2] + 1
