"""Follow symbolic links in a tree that is not on disk, without ever leaving the tree."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Final

from diffs.load.trees import MemoryTree, is_within

_MOST_LINKS: Final = 40


class LinkedTree(MemoryTree, ABC):
    @cached_property
    def through_links(self) -> set[str]:
        """Keep the paths that were resolved through a symbolic link, as they were written."""
        return set()

    @abstractmethod
    def _is_link(self, path: str) -> bool: ...

    @abstractmethod
    def _link_target(self, path: str) -> str: ...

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
            if self._is_link(path := "/" + "/".join(here)):
                target, links = self._link_target(path), links + 1
                if target.startswith("/") or links > _MOST_LINKS:
                    return None
                here.pop()
                ahead += target.split("/")[::-1]
        if links:
            self.through_links.add(f"{folder}/{relative}")
        return "/" + "/".join(here)

    def walk(self, folder: str) -> Iterator[str]:
        return self._walk(folder, folder, {folder})

    def _walk(self, folder: str, top: str, visited: set[str]) -> Iterator[str]:
        for path in super().walk(folder):
            target = self.resolve("/", path[1:]) if self._is_link(path) else path
            if target is None or not self.is_folder(target):
                yield path
            elif target not in visited and not is_within(target, top):
                visited.add(target)
                yield from self._walk(target, top, visited)
