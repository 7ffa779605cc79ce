"""Read the files of a Git revision as they would be checked out, without checking them out."""

import os
import posixpath
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from diffs.load.linked_tree import LinkedTree
from diffs.load.trees import MANIFEST_SUFFIXES, DiskTree, MemoryTree
from diffs.model.errors import InputError, LimitError, TopoplanError
from diffs.model.limits import MEGABYTE, Limits

_LINK, _SUBMODULE = "120000", "160000"
_NOT_CHECKED_OUT: Final = "the submodule is not checked out; run `git submodule update --init`"
_REMOVED: Final = "the submodule is removed; give --base a checkout that has it"
LFS_POINTER: Final = b"version https://git-lfs.github.com/spec/"


def run_git(folder: Path, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
    """Unless `check`, a failure gives no output."""
    import subprocess  # Slow to import, and many plans run no program.

    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    except OSError as error:
        raise TopoplanError(f"cannot run git: {error.strerror}") from None
    if done.returncode and check:
        raise TopoplanError(done.stderr.decode(errors="replace").strip())
    return b"" if done.returncode else done.stdout


def _rows(folder: Path, *arguments: str) -> list[str]:
    return os.fsdecode(run_git(folder, *arguments)).split("\0")[:-1]


class _Entry(NamedTuple):
    repository: Path  # The checkout, or a submodule in it.
    name: str
    mode: str
    object_id: str


class GitTree(LinkedTree):
    """Lists a revision at once, and reads files when they are needed.

    A file that Git knows to be the same in the checkout is read from there, so only the blobs of
    edited files are needed.
    """

    def __init__(self, top: Path, revision: str, limits: Limits) -> None:
        self.top, self._limits = top, limits
        # The files that Git knows to be the same in the checkout, and to differ there.
        self.unedited: set[str] = set()
        self.edited: set[str] = set()
        # The files of the checkout that are tracked, or at least not ignored.
        self.not_ignored: set[str] = set()
        # The untracked files and folders that Git ignores, by their paths on disk.
        self.ignored: set[str] = set()
        # Paths that differ but cannot be compared, each with the reason.
        self.incomparable: dict[str, str] = {}
        # The submodules of either side.
        self.submodules: set[str] = set()
        self._entries: dict[str, _Entry] = {}
        self._add_repository("", revision)
        here = os.path.relpath(Path.cwd().resolve(), top)
        shown_from = "/" if here.startswith("..") else posixpath.normpath(f"/{here}")
        super().__init__({name[1:]: b"" for name in self._entries}, shown_from)
        self._checkout = DiskTree(limits)
        self._blobs: dict[str, bytes | None] = {}
        self._expected: list[str] = []
        self._bytes_read = 0
        self._loading = threading.Lock()

    def _add_repository(self, prefix: str, revision: str) -> None:
        folder = self.top / prefix.lstrip("/")
        status = ("status", "-z", "--porcelain", "--no-renames", "-uall", "--ignore-submodules")
        rows = _rows(folder, *status, "--ignored=matching")
        dirty = {row[3:] for row in rows if row[1] not in " !"}
        self.ignored.update(str(folder / row[3:]) for row in rows if row[1] == "!")
        staged: dict[str, list[str]] = {}
        for row in _rows(folder, "ls-files", "-z", "--stage", "-v"):
            facts, _, name = row.partition("\t")
            staged[name] = facts.split()[:3]
        self.not_ignored.update(f"{prefix}/{name}" for name in (*staged, *dirty))
        submodules = {name for name, facts in staged.items() if facts[1] == _SUBMODULE}
        self.submodules.update(f"{prefix}/{name}" for name in submodules)
        for row in _rows(folder, "ls-tree", "-r", "-z", revision):
            facts, _, name = row.partition("\t")
            mode, _, object_id = facts.split()
            path, (tag, *in_index) = f"{prefix}/{name}", staged.get(name, ["?"])
            is_same = in_index == [mode, object_id]
            if mode == _SUBMODULE:
                self._add_submodule(path, object_id, is_same, is_kept=name in submodules)
                submodules.discard(name)
            elif tag == "S" and not os.path.lexists(folder / name):
                if not is_same:
                    self.incomparable[path] = "it lies outside the sparse checkout"
            else:
                self._entries[path] = _Entry(folder, name, mode, object_id)
                # Git does not look at a file that is marked as assumed unchanged (not "H").
                if tag == "H" and name not in dirty and in_index[0] == mode:
                    (self.unedited if is_same else self.edited).add(path)
        for name in submodules:  # The edit adds these.
            if not (folder / name / ".git").exists():
                self.incomparable[f"{prefix}/{name}"] = _NOT_CHECKED_OUT

    def _add_submodule(self, path: str, commit: str, is_same: bool, is_kept: bool) -> None:
        folder = self.top / path[1:]
        self.submodules.add(path)
        if not (folder / ".git").exists():
            if not is_same:
                self.incomparable[path] = _NOT_CHECKED_OUT if is_kept else _REMOVED
        elif run_git(folder, "cat-file", "-t", commit, check=False):
            self._add_repository(path, commit)
        else:
            self.incomparable[path] = "the submodule lacks its old commit; fetch that commit"
            self._add_repository(path, "HEAD")

    def expect_reads(self, folder: str) -> None:
        """Have the edited manifests of a folder loaded together, once any blob is needed."""
        edited = (path for path in MemoryTree.walk(self, folder) if path not in self.unedited)
        self._expected += (path for path in edited if path.endswith(MANIFEST_SUFFIXES))

    def borrow(self, folder: str, start: str) -> dict[str, list[str]]:
        """Take from the checkout a folder's entries whose names begin with `start`.

        Only those that Git ignores are taken, as if the revision had them too. Give their files.
        """
        found, top = {}, str(self.top)
        names = self._checkout.children(top + folder) if Path(top + folder).is_dir() else []
        for entry in (Path(top + folder, name) for name in names if name.startswith(start)):
            files = self._checkout.walk(str(entry)) if entry.is_dir() else [str(entry)]
            paths = [file.removeprefix(top) for file in files if not Path(file).is_symlink()]
            if not entry.is_symlink() and self.not_ignored.isdisjoint(paths):
                found[f"{folder}/{entry.name}"] = paths
                self.files |= dict.fromkeys(paths, b"")
                self._entries |= {path: _Entry(self.top, path[1:], "", "") for path in paths}
                self.unedited.update(paths)
        return found

    @property
    def links(self) -> list[str]:
        return list(filter(self._is_link, self._entries))

    def is_file(self, path: str) -> bool:
        """As on disk, a link that leads nowhere is no file."""
        return (self.resolve("/", path[1:]) if self._is_link(path) else path) in self.files

    def peek(self, path: str) -> bytes:
        target = self.resolve("/", path[1:]) if self._is_link(path) else path
        if target not in self._entries:
            raise InputError("no such file in that revision", self.display(path))
        if target in self.unedited:
            return self._checkout.peek(f"{self.top}{target}")
        with self._loading:
            if target not in self._blobs:
                if target not in self._expected:
                    self.expect_reads(posixpath.dirname(target))
                self._load([target, *self._expected])
        if (data := self._blobs[target]) is None:
            raise InputError("Git lacks the file's content; fetch it first", self.display(path))
        if data.startswith(LFS_POINTER) and path.endswith(MANIFEST_SUFFIXES):
            raise InputError("the file is kept by Git LFS; install git-lfs", self.display(path))
        return data

    def _is_link(self, path: str) -> bool:
        return path in self._entries and self._entries[path].mode == _LINK

    def _link_target(self, path: str) -> str:
        entry = self._entries[path]
        if path in self.unedited and (link := self.top / path[1:]).is_symlink():
            return str(link.readlink())
        return os.fsdecode(run_git(entry.repository, "cat-file", "blob", entry.object_id))

    def _load(self, paths: Sequence[str]) -> None:
        self._expected = []
        wanted = {p: self._entries[p] for p in paths if p not in self._blobs}
        wanted = {path: entry for path, entry in wanted.items() if entry.mode != _LINK}
        self._blobs |= dict.fromkeys(wanted)
        for repository in {entry.repository for entry in wanted.values()}:
            own = {path: e for path, e in wanted.items() if e.repository == repository}
            sizes = _sizes(repository, [entry.object_id for entry in own.values()])
            self._count(sum(sizes.values()))
            present = {path: entry for path, entry in own.items() if entry.object_id in sizes}
            contents = self._check_out(repository, list(present.values()))
            self._blobs.update(zip(present, contents, strict=True))

    def _count(self, size: int) -> None:
        self._bytes_read += size
        if self._bytes_read > (megabytes := self._limits.max_unpacked_mb) * MEGABYTE:
            raise LimitError(f"the revision holds over {megabytes} MB (TOPOPLAN_MAX_UNPACKED_MB)")

    def _check_out(self, repository: Path, entries: list[_Entry]) -> list[bytes]:
        """Convert line endings and run filters, such as LFS, as a checkout does."""
        # Git prints the size from before filtering, so a random header parts the files.
        header = os.urandom(16).hex()
        asked = os.fsencode("".join(f"{e.object_id} {e.name.splitlines()[0]}\n" for e in entries))
        import tempfile  # Slow to import.

        with tempfile.NamedTemporaryFile() as attributes:
            # The edit may have removed a file's rule along with the file.
            earlier = self._entries.get("/.gitattributes")
            if earlier and earlier.repository == repository:
                attributes.write(
                    run_git(repository, "cat-file", "blob", earlier.object_id, check=False)
                )
                attributes.flush()
            options = ("-c", f"core.attributesFile={attributes.name}") if attributes.tell() else ()
            batch = ("cat-file", f"--batch={header}", "--filters")
            output = run_git(repository, *options, *batch, stdin=asked)
        return [data[:-1] for data in output.split(f"{header}\n".encode())[1:]]


def _sizes(repository: Path, object_ids: list[str]) -> dict[str, int]:
    """Give the size of each blob that Git has. A partial clone first fetches them all at once."""
    asked = "".join(f"{object_id}\n" for object_id in object_ids).encode()
    # pack-objects fetches what is missing in one request, where cat-file would ask for each blob.
    promisor = ("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$")
    if run_git(repository, *promisor, check=False):
        run_git(repository, "pack-objects", "-q", "--stdout", stdin=asked, check=False)
    checked = run_git(repository, "cat-file", "--batch-check", stdin=asked, check=False)
    rows = (row.split() for row in checked.decode().splitlines())
    return {row[0]: int(row[2]) for row in rows if len(row) == 3}
