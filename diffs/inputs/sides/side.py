"""Pair the two revisions of each path that the user named, and compare their files."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product

from diffs.inputs.sides.builds import SideBuilds
from diffs.inputs.sides.files import is_desktop_litter
from diffs.load.archives.packed_links import PackedTree
from diffs.load.git.tree import GitTree
from diffs.load.text import peek_text
from diffs.load.trees import DiskTree, MemoryTree, Source, is_within
from diffs.model.errors import InputError


class Side:
    """One revision of one named path. A *key* names a file in the same way on both sides."""

    def __init__(self, source: Source, builds: SideBuilds, is_only_path: bool = False) -> None:
        self.source, self.tree, self.builds = source, source.tree, builds
        self.is_only_path = is_only_path
        self.is_folder = self.tree.is_folder(source.path)
        # The folder that keys start from.
        self.anchor = source.path if self.is_folder else posixpath.dirname(source.path)
        # The folders and files to build: the chosen roots, or else the path itself.
        self.targets = [source.path] if self.is_folder or self.tree.is_file(source.path) else []
        # Set if the repository's top is a root and holds further roots, which `--root .` omits.
        self.has_inner_roots = False
        # Set if the sides are two folders on disk.
        self.has_base_folder = False

    @cached_property
    def files(self) -> list[str]:
        walked = self.tree.walk(self.source.path) if self.is_folder else ()
        return [path for path in walked if not is_desktop_litter(path)]

    @cached_property
    def wrapper(self) -> str | None:
        """Give an archive's one top folder. Archives of two revisions often name it differently."""
        if type(self.tree) is not MemoryTree or self.source.path != "/":
            return None
        tops = {path[1:].partition("/")[0] for path in self.files}
        return f"/{min(tops)}" if len(tops) == 1 and self.tree.is_folder(f"/{min(tops)}") else None

    @property
    def is_one_root(self) -> bool:
        return self.targets == [self.source.path] and bool(self.builds.renderer_of(self.source))

    def is_top(self, folder: str) -> bool:
        """Say whether a folder is the top of a checkout or of an upload."""
        git = posixpath.join(folder, ".git")
        return folder == "/" or self.tree.is_folder(git) or self.tree.is_file(git)

    def text(self, path: str) -> str:
        """Give a file's text to search, or no text if the file cannot be read."""
        try:
            return peek_text(self.tree.peek(path)) if self.tree.is_file(path) else ""
        except InputError:  # A build that needs the file will say so.
            return ""

    def key(self, path: str) -> str:
        return relative(path, self.anchor)

    def path(self, key: str) -> str | None:
        return self.tree.resolve(self.anchor, key)

    def written_path(self, key: str) -> str:
        """Give a key's path without following symbolic links, unlike `path`."""
        return posixpath.normpath(posixpath.join(self.anchor, key))

    def file(self, key: str) -> str | None:
        path = self.path(key)
        return path if path and self.tree.is_file(path) else None


def relative(path: str, folder: str) -> str:
    prefix = folder.rstrip("/") + "/"
    is_below = path.startswith(prefix) and path != prefix
    return path[len(prefix) :] if is_below else posixpath.relpath(path, folder)


class Edit:
    """The difference between the files of two sides."""

    def __init__(self, new: Side, old: Side) -> None:
        self.new, self.old = new, old
        self._git = old.tree if isinstance(old.tree, GitTree) else None
        new.has_base_folder = old.has_base_folder = isinstance(old.tree, DiskTree)
        if self._git and isinstance(new.tree, DiskTree):
            new.tree.ignored = self._git.ignored
        self._changed: dict[str, bool] = {}
        found = self._git.incomparable if self._git else {}
        # By key, each with the reason.
        self.incomparable = {old.key(path): reason for path, reason in found.items()}
        self.submodules = set(map(old.key, self._git.submodules if self._git else ()))

    def is_changed(self, key: str) -> bool:
        if key not in self._changed:
            self._changed[key] = self._differs(key)
        return self._changed[key]

    def touches(self, new_files: Iterable[str], old_files: Iterable[str]) -> bool:
        """Say whether a build that reads these files on each side may give other objects."""
        keys = set(map(self.new.key, new_files))
        return keys != set(map(self.old.key, old_files)) or self._changes(keys)

    def changes_any(self, new_files: Iterable[str], old_files: Iterable[str]) -> bool:
        return self._changes({*map(self.new.key, new_files), *map(self.old.key, old_files)})

    def is_ignored(self, key: str) -> bool:
        """Say whether Git ignores a file, which is then no part of the edit."""
        if key in self.incomparable:
            return False
        path = self.old.written_path(key)
        return bool(self._git and path not in self._git.not_ignored and not self.old.file(key))

    def _changes(self, keys: set[str]) -> bool:
        if any(map(self.is_changed, keys)):
            return True
        return any(is_within(key, target) for target in self._relinked for key in keys)

    @cached_property
    def _relinked(self) -> set[str]:
        """List where the edited symbolic links lead, since a reach names only their targets."""
        sides = self.new, self.old
        if all(type(side.tree) is MemoryTree for side in sides):
            return set()
        keys = {side.key(path) for side in sides for path in side.files}
        for side in sides:
            keys.update(map(side.key, side.tree.links if isinstance(side.tree, PackedTree) else ()))
        if git := self._git:
            same = {self.old.key(path) for path in git.unedited}
            keys = (keys | set(map(self.old.key, git.links))) - same
        found = set()
        for key in keys:
            targets = {side.key(path) for side in sides if (path := side.path(key))}
            found |= targets if len(targets) > 1 else set()
        return found

    def _differs(self, key: str) -> bool:
        if any(is_within(key, other) for other in self.incomparable):
            return True
        new, old = self.new.file(key), self.old.file(key)
        if new is None or old is None:
            return new != old
        git = self._git
        if git and new == f"{git.top}{old}" and (old in git.unedited or old in git.edited):
            return old in git.edited
        try:
            return self.new.tree.fingerprint(new) != self.old.tree.fingerprint(old)
        except InputError:
            return True


def pair_sides(new: Sequence[Side], old: Sequence[Side]) -> list[Edit]:
    """Pair the paths in order if they are as many, or else by name."""
    if len(new) == len(old):
        return [_aligned(*pair) for pair in zip(new, old, strict=True)]
    by_name = {posixpath.basename(side.source.path): side for side in old}
    pairs = ((side, by_name.get(posixpath.basename(side.source.path))) for side in new)
    return [_aligned(side, other) for side, other in pairs if other]


def _aligned(new: Side, old: Side) -> Edit:
    """Choose the anchors under which the two sides have the most files in common."""
    if not old.targets and new.is_folder:
        old.anchor = old.source.path
    choices = [[*filter(None, (side.wrapper, side.anchor))] for side in (new, old)]

    def in_common(anchors: tuple[str, ...]) -> int:
        keys = {relative(path, anchors[0]) for path in new.files}
        return sum(relative(path, anchors[1]) in keys for path in old.files)

    if new.wrapper or old.wrapper:
        new.anchor, old.anchor = max(product(*choices), key=in_common)
    return Edit(new, old)
