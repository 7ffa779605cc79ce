"""Open each remote source once, so that both sides of a plan see the same content."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diffs.load.git.tree import GitTree
from diffs.load.references import Opened, Reference
from diffs.load.trees import DiskTree, Source
from diffs.model.errors import HOW_TO_GET, InputError, UnavailableError
from diffs.model.limits import Limits
from diffs.remote.content import Content, Provider, RemoteTree, SourceError


class Resolver:
    """With None for `providers` it finds nothing, not even in the checkout's history."""

    def __init__(self, providers: Sequence[Provider] | None, limits: Limits) -> None:
        self._providers, self._limits = providers, limits
        self.trees: dict[Reference, RemoteTree] = {}
        # Why each of the other references is not available. Empty: nothing was tried.
        self.failures: dict[Reference, str] = {}
        self._locks: dict[Reference, threading.Lock] = {}

    def find(self, reference: Reference, checkout: Source | None = None) -> RemoteTree | str:
        with self._locks.setdefault(reference, threading.Lock()):
            if reference not in self.trees and reference not in self.failures:
                self._resolve(reference, checkout)
        return self.trees[reference] if reference in self.trees else self.failures[reference]

    def open(self, reference: Reference, checkout: Source | None = None) -> Opened:
        if isinstance(tree := self.find(reference, checkout), RemoteTree):
            found = tree.content
            source = Source(tree, f"/{found.path}")
            return Opened(source, found.version, found.digest, found.origin == "stand-in")
        failure = self.failures[reference] or HOW_TO_GET
        raise UnavailableError(f"{reference} is not available: {failure}")

    def _resolve(self, reference: Reference, checkout: Source | None) -> None:
        folder, failure = checkout and _checkout_folder(checkout), ""
        history = [_History(folder, self._limits)] if folder else []
        for provider in () if self._providers is None else (*history, *self._providers):
            try:
                if content := provider.find(reference):
                    name = _folder_name(reference)
                    self.trees[reference] = RemoteTree(content, name, self._limits)
                    return
            except (SourceError, InputError) as error:
                failure = str(error)
        self.failures[reference] = failure


@dataclass
class _History:
    folder: Path
    limits: Limits

    def find(self, reference: Reference) -> Content | None:
        from diffs.remote.git_objects import from_history  # Slow to import.

        return from_history(self.folder, reference, self.limits)


def _checkout_folder(top: Source) -> Path | None:
    if isinstance(top.tree, GitTree) and top.path == "/":
        return top.tree.top
    is_checkout = isinstance(top.tree, DiskTree) and Path(top.path, ".git").exists()
    return Path(top.path) if is_checkout else None


def _folder_name(reference: Reference) -> str:
    """Name a source's files without its version, so that an upgrade renames none of them."""
    place = reference.public_url.rpartition("://")[2].rstrip("/").removesuffix(".git")
    return place.rpartition("/")[0] if reference.kind == "file" else place
