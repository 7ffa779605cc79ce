"""Open each remote source once, so that both sides of a plan see the same content."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from diffs.load.git_tree import GitTree
from diffs.load.references import Opened, Reference
from diffs.load.trees import DiskTree, Source
from diffs.model.errors import InputError, UnavailableError
from diffs.model.limits import Limits
from diffs.remote.content import Content, Provider, RemoteTree, SourceError


class Resolver:
    def __init__(self, providers: Sequence[Provider], limits: Limits) -> None:
        self._providers, self._limits = providers, limits
        self.trees: dict[Reference, RemoteTree] = {}
        # Why each of the other references is not available.
        self.failures: dict[Reference, str] = {}
        self._locks: dict[Reference, threading.Lock] = {}

    def open(self, reference: Reference, checkout: Source | None = None) -> Opened:
        with self._locks.setdefault(reference, threading.Lock()):
            if reference not in self.trees and reference not in self.failures:
                self._resolve(reference, checkout)
        if reference in self.failures:
            raise UnavailableError(f"{reference} is not available: {self.failures[reference]}")
        tree = self.trees[reference]
        found = tree.content
        source = Source(tree, f"/{found.path}")
        return Opened(source, found.version, found.digest, found.origin == "stand-in")

    def _resolve(self, reference: Reference, checkout: Source | None) -> None:
        try:
            content = next(filter(None, self._candidates(reference, checkout)), None)
        except (SourceError, InputError) as error:
            self.failures[reference] = str(error)
            return
        if content is None:
            self.failures[reference] = "download it with --fetch, or name a copy with --source"
        else:
            self.trees[reference] = RemoteTree(content, _folder_name(reference), self._limits)

    def _candidates(self, reference: Reference, here: Source | None) -> Iterator[Content | None]:
        if here and (folder := _checkout_folder(here)):
            from diffs.remote.git_objects import from_history

            yield from_history(folder, reference, self._limits)
        yield from (provider.find(reference) for provider in self._providers)


def _checkout_folder(top: Source) -> Path | None:
    if isinstance(top.tree, GitTree) and top.path == "/":
        return top.tree.top
    is_checkout = isinstance(top.tree, DiskTree) and Path(top.path, ".git").exists()
    return Path(top.path) if is_checkout else None


def _folder_name(reference: Reference) -> str:
    """Name a source's files without its version, so that an upgrade renames none of them."""
    place = reference.public_url.rpartition("://")[2].rstrip("/").removesuffix(".git")
    return place.rpartition("/")[0] if reference.kind == "file" else place
