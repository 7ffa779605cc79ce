"""Keep downloads on disk: packages by digest, commits by id, and what each reference came to."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import orjson

from diffs.load.references import Reference
from diffs.model.errors import InputError
from diffs.model.limits import Limits
from diffs.model.values import Object
from diffs.remote.content import Content, SourceError, sha256
from diffs.remote.git_objects import Ref, commit_of, from_commit
from diffs.remote.packages import Package, from_package
from diffs.remote.programs import folder_size

_KEPT_SECONDS: Final = 30 * 24 * 3600


class Cache:
    """Several processes may share the folder: every entry appears by one rename."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self._limits = folder.absolute(), limits

    def find(self, reference: Reference) -> Content | None:
        """Give what the reference came to when it was last fetched. A damaged entry is a miss."""
        with suppress(OSError, ValueError, LookupError, TypeError, SourceError, InputError):
            entry = orjson.loads(_used(self._folder / f"{reference.key}.json").read_bytes())
            if reference.kind == "git":
                found = self._commit(reference, Ref(*entry["ref"]), entry["commit"])
            else:
                data = _used(self._package_file(entry["sha256"])).read_bytes()
                if sha256(data) != entry["sha256"]:
                    return None
                package = Package(data, entry["version"], entry["manifest"])
                found = from_package(reference, package, self._limits)
            return replace(found, may_be_stale=found.is_floating)
        return None

    def add_package(self, reference: Reference, package: Package) -> Content:
        content, digest = from_package(reference, package, self._limits), sha256(package.data)
        self._write(self._package_file(digest), package.data)
        entry = {"sha256": digest, "version": package.version, "manifest": package.manifest_digest}
        self._remember(reference, entry)
        return content

    def has_commit(self, reference: Reference, commit: str) -> bool:
        folder = self._repository(reference, commit)
        if folder.is_dir() and not commit_of(folder, commit):
            shutil.rmtree(folder, ignore_errors=True)
        return folder.is_dir()

    def add_commit(self, reference: Reference, ref: Ref, commit: str, fetched: Path) -> Content:
        if not self.has_commit(reference, commit):
            with suppress(OSError):  # Another process was quicker.
                fetched.rename(self._repository(reference, commit))
        content = self._commit(reference, ref, commit)
        self._remember(reference, {"ref": list(ref), "commit": commit})
        return content

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder) as folder:
            yield Path(folder)

    def size(self) -> int:
        return folder_size(self._folder)

    def remove_unused(self) -> None:
        with suppress(OSError):
            for entry in self._folder.iterdir():
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _commit(self, reference: Reference, ref: Ref, commit: str) -> Content:
        return from_commit(_used(self._repository(reference, commit)), ref, commit, self._limits)

    def _repository(self, reference: Reference, commit: str) -> Path:
        name = hashlib.sha256(f"{reference.url}\0{commit}".encode()).hexdigest()
        return self._folder / f"{name}.git"

    def _package_file(self, digest: str) -> Path:
        return self._folder / digest.replace(":", "-")

    def _remember(self, reference: Reference, entry: Object) -> None:
        self._write(self._folder / f"{reference.key}.json", orjson.dumps(entry))

    def _write(self, file: Path, data: bytes) -> None:
        with self.scratch() as folder:
            (folder / "new").write_bytes(data)
            (folder / "new").replace(file)


def _used(path: Path) -> Path:
    with suppress(OSError):  # The cache may be mounted read-only.
        os.utime(path)
    return path
