"""Carry symbolic links to a dashboard, so that they resolve there as in the checkout.

An archive's own links become copies, which would make a linked folder a second root. So a pack
lists its links in a file.
"""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Final

import orjson

from diffs.load.archives.recognition import LONGEST_NAME, safe_name
from diffs.load.linked_tree import LinkedTree
from diffs.load.trees import DiskTree, MemoryTree, Tree
from diffs.model.errors import InputError
from diffs.model.limits import Limits

LINKS_FILE: Final = ".topoplan-links"


class PackedTree(LinkedTree):
    def __init__(self, files: Mapping[str, bytes], links: Mapping[str, str]) -> None:
        super().__init__({**files, **dict.fromkeys(links, b"")})
        self.links = {f"/{name}": target for name, target in links.items()}

    def is_file(self, path: str) -> bool:
        return self._real(path) in self.files

    def peek(self, path: str) -> bytes:
        return super().peek(self._real(path) or "")

    def _real(self, path: str) -> str | None:
        return self.resolve("/", path[1:]) if self._is_link(path) else path

    def _is_link(self, path: str) -> bool:
        return path in self.links

    def _link_target(self, path: str) -> str:
        return self.links[path]


def tree_of(files: dict[str, bytes], limits: Limits) -> MemoryTree:
    if LINKS_FILE not in files:
        return MemoryTree(files)
    try:
        links = orjson.loads(files.pop(LINKS_FILE))
    except orjson.JSONDecodeError:
        links = None
    if not (
        isinstance(links, dict)
        and len(links) <= limits.max_files
        and all(isinstance(to, str) and len(to) <= LONGEST_NAME for to in links.values())
    ):
        raise InputError("the list of symbolic links is damaged; submit again", LINKS_FILE)
    return PackedTree(files, {safe_name(name, LINKS_FILE): to for name, to in links.items()})


def links_followed(tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield each link that a path has been resolved through, and where it ends."""
    for path in list(tree.through_links) if isinstance(tree, DiskTree | LinkedTree) else ():
        here = "/"
        for step in filter(None, path.split("/")):
            written = posixpath.normpath(posixpath.join(here, step))
            if (real := tree.resolve(here, step)) is None:
                break
            if real != written:
                yield written, real
            here = real
