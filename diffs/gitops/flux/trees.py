"""Show files as a Flux artifact holds them: filtered, or copied to other paths."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Final, TypeAlias

import orjson

from diffs.gitops.flux.ignore import IgnoreRules
from diffs.load.documents import parse_documents
from diffs.load.helm.values import merge_values
from diffs.load.text import decode
from diffs.load.trees import MemoryTree, Source, is_within, walk_committable
from diffs.model.values import Object, as_map

_LONGEST_PATH: Final = 1024


class FilteredTree:
    """A source's folder without its ignored files and its links. Paths stay as they are."""

    def __init__(
        self, top: Source, is_local: bool, ignore: str = "", only: Sequence[str] = ()
    ) -> None:
        self._tree, self._is_local = top.tree, is_local
        self.top = top.tree.resolve(top.path, ".") or top.path
        self.files_read = top.tree.files_read
        self._rules = IgnoreRules(Source(top.tree, self.top), ignore)
        self._only = [inside(self.top, folder) for folder in only]
        self._is_there = cache(self._find)

    def origins(self, paths: Iterable[str]) -> set[str]:
        """Give the files of this repository that decide what the paths hold."""
        found = set(paths) if self._is_local else set()
        return found | self._rules.deciding_files(found)

    def resolve(self, folder: str, relative: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, relative))
        climbs_out = posixpath.normpath(f".{folder}/{relative}").partition("/")[0] == ".."
        is_odd = relative.startswith("/") or "\0" in relative or len(path) > _LONGEST_PATH
        return path if is_within(path, self.top) and not (is_odd or climbs_out) else None

    def is_file(self, path: str) -> bool:
        return self._tree.is_file(path) and self._is_there(path, False)

    def is_folder(self, path: str) -> bool:
        if not self._tree.is_folder(path):
            return False
        return path == self.top or self._is_there(path, True) or any(self.walk(path))

    def walk(self, folder: str) -> Iterator[str]:
        paths = walk_committable(self._tree, folder) if self._tree.is_folder(folder) else ()
        return (path for path in paths if is_within(path, folder) and self._is_there(path, False))

    def children(self, folder: str) -> list[str]:
        paths = {name: posixpath.join(folder, name) for name in self._tree.children(folder)}
        return [name for name, path in paths.items() if self.is_file(path) or self.is_folder(path)]

    def read(self, path: str) -> bytes:
        return self._tree.read(path)

    def peek(self, path: str) -> bytes:
        return self._tree.peek(path)

    def fingerprint(self, path: str) -> bytes:
        return self._tree.fingerprint(path)

    def display(self, path: str) -> str:
        return self._tree.display(path)

    def _find(self, path: str, is_folder: bool) -> bool:
        folder, name = posixpath.split(path)
        if not is_within(folder, self.top) or self._tree.resolve(folder, name) != path:
            return False
        if self._only and not any(is_within(path, wanted) for wanted in self._only):
            return False
        return not self._rules.ignores(path, is_folder)


@dataclass(frozen=True)
class Copy:
    """One file that goes into a path of a generated artifact."""

    file: Source
    # The file of a source that it is, or the archive that it was in.
    origin: tuple["ArtifactTree", str]


class CopiedTree(MemoryTree):
    """Files copied together from other artifacts. Several copies at one path merge as YAML."""

    top = "/"

    def __init__(self, name: str, copies: Mapping[str, Sequence[Copy]]) -> None:
        super().__init__(dict.fromkeys((path[1:] for path in copies), b""))
        self._name, self._copies = name, copies
        self._merged: dict[str, bytes] = {}

    def origins(self, paths: Iterable[str]) -> set[str]:
        by_tree: dict[ArtifactTree, set[str]] = {}
        for tree, path in (copy.origin for p in paths for copy in self._copies.get(p, ())):
            by_tree.setdefault(tree, set()).add(path)
        return {file for tree, found in by_tree.items() for file in tree.origins(found)}

    def read(self, path: str) -> bytes:
        if path not in self.files_read:
            for tree, origin in (copy.origin for copy in self._copies.get(path, ())):
                tree.read(origin)
        return super().read(path)

    def peek(self, path: str) -> bytes:
        files = [copy.file for copy in self._copies.get(path, ())]
        if len(files) < 2:
            return files[0].tree.peek(files[0].path) if files else super().peek(path)
        if path not in self._merged:
            self._merged[path] = orjson.dumps(reduce(merge_values, map(_first_map, files)))
        return self._merged[path]

    def display(self, path: str) -> str:
        if copies := self._copies.get(path):
            file = copies[-1].file
            return file.tree.display(file.path)
        return f"@{self._name}{path}"


ArtifactTree: TypeAlias = FilteredTree | CopiedTree


def inside(top: str, path: str) -> str:
    """Join a path to an artifact's top. As in Flux, neither `/` nor `..` leads out of it."""
    steps = posixpath.normpath(f"/{path.lstrip('/')}").replace("\0", "")[:_LONGEST_PATH]
    return (top.rstrip("/") + steps).rstrip("/") or "/"


def _first_map(file: Source) -> Object:
    name = file.tree.display(file.path)
    documents = parse_documents(decode(file.tree.peek(file.path), name), name)
    return as_map(documents[0].value) if documents else {}
