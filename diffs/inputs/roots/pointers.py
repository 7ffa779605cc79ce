"""Guess, from files as they are written, where Flux and Argo CD objects lead."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Final, NamedTuple

from diffs.inputs.registry import FOLLOWERS
from diffs.inputs.sides.side import Side, relative
from diffs.load.documents import Document
from diffs.load.follower import FollowerInfo
from diffs.load.git.revision import remote_urls
from diffs.load.git.tree import GitTree
from diffs.load.git.urls import path_of, plain_url
from diffs.load.trees import DiskTree, is_prose, is_within
from diffs.model.errors import InputError, TopoplanError
from diffs.model.values import as_map

_PLACEHOLDER: Final = re.compile(r"\$\{[^}]*\}|\{\{.*?\}\}")
_MOST_LEVELS_UP: Final = 8


class Guess(NamedTuple):
    file: str
    follower: FollowerInfo
    # From the repository's top. None: the file cannot be parsed, so it may lead anywhere.
    pattern: str | None

    def covers(self, path: str) -> bool:
        """Say whether a path, from the repository's top, is at or below the pattern."""
        pattern = self.pattern or "."
        return pattern == "." or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


class PointerSearch:
    """Searches one side's files for pointers, and finds the repository's top by them."""

    def __init__(self, side: Side) -> None:
        self._side, self._tree = side, side.tree
        self.text = cache(side.text)
        self.followers_in = cache(self._followers_in)
        self.all_remotes = cache(self._all_remotes)
        self.may_read = cache(self._may_read)
        self._guesses = cache(lambda file: list(self._parse(file)))

    def may_point(self, files: Iterable[str]) -> bool:
        return any(map(self.followers_in, files))

    def guesses(self, files: Iterable[str]) -> list[Guess]:
        return [guess for file in sorted(files) for guess in self._guesses(file)]

    def documents(self, file: str) -> list[Document]:
        """Parse a file as it is written. Raise InputError if it cannot be parsed."""
        return self._side.builds.parser.parse(self.text(file).replace("\r\n", "\n"))

    def top(self, guesses: Sequence[Guess]) -> str:
        """Choose the folder, around the named one, that has the most of the guessed paths."""
        stems = {posixpath.dirname(f"{g.pattern}/".partition("*")[0]) for g in guesses if g.pattern}

        def found_in(folder: str) -> int:
            paths = (self._tree.resolve(folder, stem) for stem in stems - {"", "."})
            return sum(self._tree.is_folder(p) or self._tree.is_file(p) for p in paths if p)

        tops = self._possible_tops
        best, outer = max(tops, key=found_in), tops[-1]
        if not found_in(best) and found_in(
            inner := max([best, *self._pushed(guesses)], key=found_in)
        ):
            return inner
        is_checkout = isinstance(self._tree, GitTree) or (outer != "/" and self._side.is_top(outer))
        if best == outer or not is_checkout or found_in(outer) < found_in(best):
            return best
        # A chart's templates show no paths until they are rendered, and "." fits any folder.
        # Beside a base in another folder, though, the named folder is a copy of a repository.
        is_free = not (stems if self._side.has_base_folder else stems - {"", "."})
        return outer if is_free or found_in(outer) or self.remotes(outer, guesses) else best

    def remotes(self, folder: str, guesses: Iterable[Guess]) -> set[str]:
        """Give the checkout's remotes that a pointer names. A fork's or a mirror's say nothing."""
        urls = self.all_remotes(folder)
        texts = [self.text(file).lower() for file in {guess.file for guess in guesses}]
        return {u for u in map(plain_url, urls) if any(path_of(u) in text for text in texts)}

    def _all_remotes(self, folder: str) -> list[str]:
        if not isinstance(self._tree, DiskTree | GitTree):
            return []
        try:
            return remote_urls(str(self._tree.top) if isinstance(self._tree, GitTree) else folder)
        except TopoplanError:  # Git is not installed.
            return []

    def _pushed(self, guesses: Iterable[Guess]) -> Iterator[str]:
        """Yield the subfolders that CI may push as an artifact. A Git source has no such top."""
        for file, follower in dict.fromkeys(guess[:2] for guess in guesses if guess.pattern):
            if follower.reads_an_artifact(self.text(file)):
                yield from _folders_down(self._side.source.path, posixpath.dirname(file))

    def _may_read(self, top: str) -> list[str]:
        """List all that any pointer in the repository may read, for when a build failed."""
        files = [path for path in self._tree.walk(top) if not is_prose(path)]
        files = [path for path in files if not is_hidden(path, top)]
        guesses = self.guesses(files)
        return [path for path in files if any(g.covers(relative(path, top)) for g in guesses)]

    @cached_property
    def _possible_tops(self) -> list[str]:
        """List the candidates, the most likely first."""
        side = self._side
        named = side.source.path if side.is_folder else posixpath.dirname(side.source.path)
        around = [named]
        while not self._side.is_top(around[-1]) and len(around) <= _MOST_LEVELS_UP:
            around.append(posixpath.dirname(around[-1]))
        # An upload can hold the repository in a folder, anywhere above the chosen root.
        inside = [folder for target in side.targets for folder in _folders_down(named, target)]
        return [*filter(None, [side.wrapper]), named, *inside, *around]

    def _followers_in(self, file: str) -> tuple[FollowerInfo, ...]:
        text = self._side.text(file) if file.endswith((".yaml", ".yml", ".json", ".tpl")) else ""
        return tuple(info for info in FOLLOWERS if text and info.may_point_here(text))

    def _parse(self, file: str) -> Iterator[Guess]:
        for info in self.followers_in(file):
            try:
                documents = self.documents(file)
            except InputError:
                yield Guess(file, info, None)
                continue
            for document in documents:
                for path in info.load().paths(as_map(document.value)):
                    pattern = posixpath.normpath(_PLACEHOLDER.sub("*", path).strip("/") or ".")
                    yield Guess(file, info, pattern)


def is_hidden(path: str, top: str) -> bool:
    """Say whether a file is in a hidden folder below `top`."""
    return any(name.startswith(".") for name in relative(path, top).split("/")[:-1])


def _folders_down(top: str, path: str) -> Iterator[str]:
    if path != top and is_within(path, top):
        yield from _folders_down(top, posixpath.dirname(path))
        yield path
