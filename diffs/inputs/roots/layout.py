"""Find the roots of one side: the folders that are built alone, and the plain files."""

import posixpath
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from diffs.inputs.registry import FOLLOWERS, MARKER_FILES, RENDERERS
from diffs.inputs.roots.parts import Part
from diffs.inputs.roots.pointers import Guess, PointerSearch, is_hidden
from diffs.inputs.sides.files import may_be_input, may_hold_objects
from diffs.inputs.sides.side import Side, relative
from diffs.load.trees import Source, is_git_ignored, is_within
from diffs.model.errors import InputError


class RootChoiceError(InputError):
    """The input does not say which root to build. `roots` are the values that `root` takes."""

    def __init__(self, cause: str, roots: Sequence[str]) -> None:
        super().__init__(f"{cause}; choose a root from: {', '.join(roots)}")
        self.roots = list(roots)


def locate_root(side: Side, root: str) -> str | None:
    """Find a chosen root. In an archive with one top folder, also look inside that folder."""
    tree, root = side.tree, root.replace("\\", "/").strip("/")
    tries = [(side.source.path, root)]
    if side.wrapper:
        tries += [(side.wrapper, inner) for inner in (root, root.partition("/")[2]) if inner]
    found = (tree.resolve(folder, inner) for folder, inner in tries)
    return next((p for p in found if p and (tree.is_folder(p) or tree.is_file(p))), None)


@dataclass(eq=False)
class Layout:
    """What one named or chosen path holds."""

    side: Side
    search: PointerSearch
    target: str
    roots: list[Part] = field(default_factory=list)
    plain: list[Part] = field(default_factory=list)
    # Files that are neither, and are in no root's folder.
    others: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    # Files that Git ignores, which the search passed over.
    ignored: list[str] = field(default_factory=list)
    # What followers have asked to keep for all the pointers of this side.
    remembered: dict[Hashable, object] = field(default_factory=dict)
    # The same path on the plan's other side.
    other: "Layout | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        side = self.side
        if posixpath.basename(self.target) in MARKER_FILES and side.tree.is_file(self.target):
            self.target = posixpath.dirname(self.target)
        if not side.tree.is_folder(self.target):
            self.plain.append(Part(side, self.target, is_named=True))
        elif renderer := side.builds.renderer_of(Source(side.tree, self.target)):
            self.roots.append(Part(side, self.target, renderer, is_named=True))
            self._add_inner_roots()
        else:
            self._search_folder()

    @property
    def parts(self) -> list[Part]:
        return [*self.roots, *self.plain]

    @property
    def folder(self) -> str:
        """Give the folder that the names of scopes start from."""
        is_whole = self.target == self.side.source.path and self.side.is_folder
        return self.side.anchor if is_whole else self.target

    @cached_property
    def guesses(self) -> list[Guess]:
        return self.search.guesses({file for part in self.parts for file in part.reach.files})

    @cached_property
    def top(self) -> str:
        return self.search.top(self.guesses)

    @property
    def own_pointer_files(self) -> set[str]:
        """List the files with a pointer that leads to the very folder that the file is in."""
        return {guess.file for guess in self.guesses if guess.pattern and self._is_own(guess)}

    @cached_property
    def entry_points(self) -> list[str]:
        """List the folders from which Flux keeps a cluster, itself included, up to date."""
        tree, found = self.side.tree, set()
        for guess in self.guesses:
            if guess.follower.entry_markers and guess.pattern and self._is_own(guess):
                found.add(tree.resolve(self.top, guess.pattern))
        for marker in (marker for info in FOLLOWERS for marker in info.entry_markers):
            marked = (path for path in self.side.files if path.endswith(f"/{marker}"))
            found.update(path.removesuffix(f"/{marker}") or "/" for path in marked)
        folders = [f for f in found if f and tree.is_folder(f) and is_within(f, self.target)]
        return sorted(f for f in folders if not any(o != f and is_within(f, o) for o in folders))

    def may_be_followed(self) -> set[Part]:
        """Pick the parts that a pointer in another part seems to lead to."""
        guesses = [g for g in self.guesses if g.pattern and not self._is_own(g)]
        exact = {guess.pattern for guess in guesses}
        wild = [guess for guess in guesses if "*" in str(guess.pattern)]

        def is_led_to(path: str) -> bool:
            steps = path.split("/")
            above = ("/".join(steps[:end]) for end in range(1, len(steps) + 1))
            return not exact.isdisjoint(above) or any(guess.covers(path) for guess in wild)

        found = self.parts if guesses else ()
        return {p for p in found if not p.is_named and is_led_to(relative(p.path, self.top))}

    def hidden_manifests(self) -> list[str]:
        return [path for path in self.hidden if may_hold_objects(self.side.tree, path)]

    def _is_own(self, guess: Guess) -> bool:
        return guess.covers(relative(guess.file, self.top))

    def _add_inner_roots(self) -> None:
        """A kustomization at a repository's top must not hide the roots that it does not use."""
        side, options = self.side, self.side.builds.options
        is_whole = options.all_roots and not (options.roots or options.base_roots)
        if is_whole and side.is_only_path and side.is_top(self.target):
            files = self._without_ignored(side.files, self.target)
            marked = self._marked_folders([p for p in files if not is_hidden(p, self.target)])
            self.roots += (part for part in self._unused(marked) if part.path != self.target)
            side.has_inner_roots = len(self.roots) > 1

    def _search_folder(self) -> None:
        side, target = self.side, self.target
        top = side.wrapper if target == "/" and side.wrapper else target
        prefix = target.rstrip("/") + "/"
        files = [path for path in side.files if path.startswith(prefix)]
        if not is_within(target, side.source.path):
            files = list(side.tree.walk(target))
        for snapshot in side.builds.options.snapshot_paths:
            if snapshot.startswith(prefix) and snapshot != target:
                files = [path for path in files if not is_within(path, snapshot)]
        files = self._without_ignored(files, top)
        self.hidden = [path for path in files if is_hidden(path, top)]
        visible = sorted(set(files) - set(self.hidden))
        marked = self._marked_folders(visible)
        if not (marked or any(may_hold_objects(side.tree, path) for path in visible)):
            # Some repositories keep all their manifests in a folder such as .k8s.
            kept = {relative(path, top).split("/")[0] for path in self.hidden_manifests()}
            visible += (path for path in self.hidden if relative(path, top).split("/")[0] in kept)
            self.hidden, marked = [], self._marked_folders(visible)
        self.roots = list(self._unused(marked))
        for path in visible:
            if marked.keys().isdisjoint(folders_above(path)):
                if may_be_input(path, side.source.picked):
                    self.plain.append(Part(side, path))
                else:
                    self.others.append(path)
        # Counting is quick, and parsing too many objects is not.
        texts = (side.tree.peek(part.path) for part in self.plain if side.tree.is_file(part.path))
        side.builds.require_room(sum(t.count(b"\nkind:") for t in texts), side.tree.display(target))

    def _without_ignored(self, files: list[str], top: str) -> list[str]:
        """Leave out what Git ignores, unless the folder was plainly named for those files."""
        tree = self.side.tree
        ignored = {path for path in files if is_git_ignored(tree, path, self.target)}
        kept = [path for path in files if path not in ignored]
        visible = (path for path in kept if not is_hidden(path, top))
        inputs = (
            p for p in visible if posixpath.basename(p) in MARKER_FILES or may_hold_objects(tree, p)
        )
        if not (ignored and any(inputs)):
            return files
        self.ignored = sorted(path for path in ignored if not is_hidden(path, top))
        return kept

    def _marked_folders(self, files: list[str]) -> dict[str, str]:
        """Give the renderer of each folder that has a marker file."""
        folders = (posixpath.dirname(p) for p in files if posixpath.basename(p) in MARKER_FILES)
        found = {f: self.side.builds.renderer_of(Source(self.side.tree, f)) for f in folders}
        return {folder: renderer for folder, renderer in found.items() if renderer}

    def _unused(self, marked: dict[str, str]) -> Iterator[Part]:
        """Yield the roots that nothing else uses. One renderer's root may use another's."""
        found = [
            Part(self.side, root, name)
            for name, renderer in RENDERERS.items()
            for root in renderer.roots(self.side.tree, [f for f in marked if marked[f] == name])
        ]
        is_mixed = len({part.renderer for part in found}) > 1
        for part in sorted(found, key=lambda part: part.path):
            others = (o for o in found if is_mixed and o.renderer != part.renderer)
            if not any(holds(other.reach.files, part) for other in others):
                yield part


def holds(files: frozenset[str] | set[str], part: Part) -> bool:
    """Say whether a build that reads these files takes in the part."""
    if part.renderer is None:
        return not part.reach.files.isdisjoint(files)
    markers = RENDERERS[part.renderer].marker_files
    return any(posixpath.join(part.path, name) in files for name in markers)


def folders_above(path: str) -> Iterator[str]:
    while path not in ("/", ""):
        path = posixpath.dirname(path)
        yield path
