"""Decide where a source's files are: in the edited revision, at a pinned one, or elsewhere."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from diffs.load.follower import Repository
from diffs.load.git.tree import GitTree, run_git
from diffs.load.references import Reference
from diffs.load.trees import DiskTree, Source, is_within, walk_committable
from diffs.model.errors import TopoplanError

_USUAL_BRANCHES: Final = frozenset({"", "HEAD", "main", "master"})
# A commit, a version such as v1.4.0, app-1.4.0 or v2, or a range of versions.
_LOOKS_PINNED: Final = re.compile(
    r"[0-9a-f]{7,64}$|refs/tags/|v\d+$|v?\d+\.[\dxX*]|[\w.-]+[-/]v?\d+\.\d+\.\d+|.*[*^~<>= ]"
)


@dataclass(frozen=True)
class Location:
    reference: Reference
    # Whether the URL is this repository's, and whether the revision is also the edited one.
    is_here: bool = False
    is_edited: bool = False

    def top(self, repository: Repository) -> Source:
        """Give the top of the files. This may download them."""
        if self.is_edited:
            return repository.top
        checkout = repository.top if self.is_here else None
        return repository.builds.open(self.reference, checkout).source

    @property
    def branch(self) -> str | None:
        """Name the branch that the edit is assumed to land on, unless it is a usual one."""
        name = self.reference.requested
        return name if self.is_edited and name not in _USUAL_BRANCHES else None


def locate(url: str, revision: str, paths: Iterable[str], repository: Repository) -> Location:
    """`paths` are those that the object reads there, which can tell whose URL it is."""
    if url.startswith("oci://"):
        if revision.startswith("sha256:"):
            return Location(Reference.artifact(url, digest=revision))
        is_range = any(mark in revision for mark in "*^~<>= ") or revision.endswith(".x")
        return Location(Reference.artifact(url, tag=revision, semver=revision * is_range))
    reference = Reference.git(url, revision, "" if revision in _USUAL_BRANCHES else revision)
    is_here = repository.is_at(url, paths := list(paths))
    if not (is_here or _is_pinned(revision, repository)):
        repository.note_undecided(url, paths)
    return Location(reference, is_here, is_here and not _is_pinned(revision, repository))


def within(top: Source, path: str) -> Source | None:
    """Resolve a path from a repository's top. Give None if it, or a link in it, leads outside."""
    found = top.tree.resolve(top.path, path.lstrip("/") or ".")
    inside = top.tree.resolve(top.path, ".") or top.path
    return Source(top.tree, found) if found and is_within(found, inside) else None


def files_below(top: Source, folder: str, repository: Repository) -> list[str]:
    """List the files below a folder, by their paths from the top."""

    def listed() -> list[str]:
        found = within(top, folder)
        if not (found and top.tree.is_folder(found.path)):
            return []
        start, prefix = len(found.path.rstrip("/")) + 1, posixpath.normpath(f"/{folder}")[1:]
        return [posixpath.join(prefix, p[start:]) for p in walk_committable(top.tree, found.path)]

    return repository.remember((files_below, top, folder), listed)


def _is_pinned(revision: str, repository: Repository) -> bool:
    if revision in _USUAL_BRANCHES or revision.startswith("refs/heads/"):
        return False
    refs = repository.remember(_refs, lambda: _refs(repository.top))
    if f"refs/heads/{revision}" in refs or f"refs/remotes/origin/{revision}" in refs:
        return False
    return f"refs/tags/{revision}" in refs or bool(_LOOKS_PINNED.match(revision))


def _refs(top: Source) -> frozenset[str]:
    if isinstance(top.tree, GitTree) and top.path == "/":
        folder = top.tree.top
    elif isinstance(top.tree, DiskTree) and Path(top.path, ".git").exists():
        folder = Path(top.path)
    else:
        return frozenset()
    try:
        listed = run_git(folder, "for-each-ref", "--format=%(refname)")
    except TopoplanError:  # Git is not installed, so the name alone decides.
        return frozenset()
    return frozenset(listed.decode(errors="replace").split())
