"""Decide which URL in a Flux or Argo CD object is the repository that is being planned."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property

from diffs.inputs.roots.layout import Layout
from diffs.load.git.urls import path_of, plain_url
from diffs.load.trees import DiskTree


class RepositoryUrls:
    """Both sides share one, so that they agree."""

    def __init__(self, given: Sequence[str], layouts: Sequence[Layout]) -> None:
        self._given = set(map(plain_url, given))
        self._layouts = layouts
        # The URLs that were taken for this repository's, and those among them that are a guess.
        self.accepted: set[str] = set()
        self.guessed: set[str] = set()
        # The sources that nothing tells from this repository.
        self.undecided: set[str] = set()

    def is_at(self, url: str, paths: Iterable[str], own_url: str | None = None) -> bool:
        url = plain_url(url)
        known = self._given or {*self._remotes, *([plain_url(own_url)] if own_url else [])}
        # An SSH alias or a mirror has the same path on another host.
        is_alias = url not in known and path_of(url) in map(path_of, known)
        if (is_alias or not known) and url not in self.guessed and any(map(self._exists, paths)):
            self.guessed.add(url)
        if is_here := url in known or url in self.guessed:
            self.accepted.add(url)
        return is_here

    def note_undecided(self, source: str, paths: Iterable[str], has_url: bool) -> None:
        is_top = any(not posixpath.normpath(path or ".").strip("./") for path in paths)
        if is_top and not (has_url and (self._given or self._has_remotes)):
            self.undecided.add(plain_url(source) if has_url else source)

    @cached_property
    def _has_remotes(self) -> bool:
        return any(layout.search.all_remotes(layout.top) for layout in self._layouts)

    @cached_property
    def _remotes(self) -> set[str]:
        on_disk = (layout for layout in self._layouts if isinstance(layout.side.tree, DiskTree))
        return {url for one in on_disk for url in one.search.remotes(one.top, one.guesses)}

    def _exists(self, path: str) -> bool:
        stem = posixpath.normpath(path.strip("/") or ".")
        stem = posixpath.dirname(stem.partition("*")[0]) if "*" in stem else stem
        for layout in self._layouts if stem not in ("", ".") else ():
            tree = layout.side.tree
            found = tree.resolve(layout.top, stem)
            if found and (tree.is_folder(found) or tree.is_file(found)):
                return True
        return False
