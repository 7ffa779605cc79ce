"""Sort the parts of both sides into groups. Each group becomes a scope."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from diffs.inputs.registry import RENDERERS, follower_of
from diffs.inputs.roots.layout import Layout, folders_above
from diffs.inputs.roots.parts import Part
from diffs.inputs.roots.samples import Samples
from diffs.inputs.sides.side import Edit, relative
from diffs.load.trees import Source
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, same


@dataclass(eq=False)
class Slot:
    """One named or chosen path. A side that lacks the path has no layout."""

    new: Layout | None
    old: Layout | None
    edit: Edit | None
    # What the names of its scopes start with.
    prefix: str

    @property
    def layouts(self) -> list[Layout]:
        return [layout for layout in (self.new, self.old) if layout]

    @cached_property
    def entry_points(self) -> set[str]:
        return {relative(f, layout.folder) for layout in self.layouts for f in layout.entry_points}


@dataclass(eq=False)
class Group:
    name: str
    new: list[Part] = field(default_factory=list)
    old: list[Part] = field(default_factory=list)
    is_entry_point: bool = False

    @property
    def parts(self) -> list[Part]:
        return [*self.new, *self.old]


class Grouper:
    def __init__(self, slots: Sequence[Slot], namespace: str) -> None:
        self._slots = slots
        self._namespace = namespace
        self.slot_of = {p: s for s in slots for layout in s.layouts for p in layout.parts}
        self.layout_of = {p: lay for s in slots for lay in s.layouts for p in lay.parts}
        self._used_roots: dict[tuple[Layout, str], Part] = {}

    def place(self, part: Part) -> str:
        """Name a part within its slot, in the same way on both sides."""
        return relative(part.path, self.layout_of[part].folder)

    def name(self, part: Part) -> str:
        return posixpath.normpath(posixpath.join(self.slot_of[part].prefix, self.place(part)))

    def group(self, left_out: Set[Part], keep_apart: bool, may_split: bool) -> list[Group]:
        """Make one group, as long as no path holds several roots and no two roots collide."""
        found = [self._slot_groups(slot, left_out, may_split) for slot in self._slots]
        groups = [group for in_slot in found for group in in_slot]
        if not (keep_apart or any(map(_are_several, found))):
            layouts = (layout for slot in self._slots for layout in slot.layouts)
            parts = [part for layout in layouts for part in layout.parts if part not in left_out]
            merged = Group(
                next((group.name for group in groups if _is_root(group)), "."),
                [part for part in parts if self._is_new(part)],
                [part for part in parts if not self._is_new(part)],
                any(group.is_entry_point for group in groups),
            )
            if not ((may_split or len(self._slots) > 1) and self._roots_collide(groups)):
                return [merged]
        for group in groups:
            self._add_counterpart(group)
        return sorted(groups, key=lambda group: group.name)

    def bases_of(self, part: Part) -> Iterator[Group]:
        """Make a group of each base that a root uses."""
        slot, layout = self.slot_of[part], self.layout_of[part]
        for path in RENDERERS[str(part.renderer)].bases(part.side.tree, part.path):
            place = relative(path, layout.folder)
            new, old = (self._root_at(slot, side, place) for side in (slot.new, slot.old))
            if new or old:
                yield Group(self.name([*new, *old][0]), new, old)

    def strays(self) -> set[Part]:
        """Pick the plain files outside the entry points. Flux applies only those it is led to."""
        found = set()
        for slot in self._slots:
            for layout in slot.layouts if slot.entry_points else ():
                with_pointers = {posixpath.dirname(guess.file) for guess in layout.guesses}
                found |= {
                    part
                    for part in layout.plain
                    if not _home(self.place(part), slot.entry_points)
                    and posixpath.dirname(part.path) not in with_pointers
                }
        return found

    def alternatives(self) -> dict[Part, str]:
        """Pick the test fixtures and the samples that define an object again, and say why."""
        found: dict[Part, str] = {}
        for slot in self._slots:
            samples = Samples(slot.layouts, slot.edit)
            fixtures = samples.fixtures()
            found |= dict.fromkeys(fixtures, "it belongs to a Chainsaw or KUTTL test")
            # Among several roots, each such sample becomes a scope of its own instead.
            if not slot.layouts[0].roots[1:]:
                why = "it is a sample, and another file defines the same object"
                found |= dict.fromkeys(samples.alternatives(fixtures), why)
        return found

    def _is_new(self, part: Part) -> bool:
        return self.layout_of[part] is self.slot_of[part].new

    def _slot_groups(self, slot: Slot, left_out: Set[Part], may_split: bool) -> list[Group]:
        parts = [p for layout in slot.layouts for p in layout.parts if p not in left_out]
        roots = {self.place(part) for part in parts if part.renderer}
        homes: dict[str, list[Part]] = defaultdict(list)
        loose = []
        for part in parts:
            place = self.place(part)
            # A plain file can be in a root if only the other side has the root's marker file.
            home = _home(place, slot.entry_points) or (place if part.renderer else None)
            if home := home or _home(place, roots):
                homes[home].append(part)
            elif part.built.resources or part.error:
                loose.append(part)
        for folder, files in self._split(loose, 0, may_split, equal_too=len(homes) > 1):
            homes[folder] += files
        return [
            Group(
                posixpath.normpath(posixpath.join(slot.prefix, folder)),
                [part for part in members if self._is_new(part)],
                [part for part in members if not self._is_new(part)],
                folder in slot.entry_points,
            )
            for folder, members in homes.items()
        ]

    def _split(
        self, files: list[Part], depth: int, may_split: bool, equal_too: bool
    ) -> Iterator[tuple[str, list[Part]]]:
        """Keep plain files together, unless two folders, such as environments, share an object."""
        folders = {part: posixpath.dirname(self.place(part)) for part in files}
        sides = [[p for p in files if self._is_new(p) == is_new] for is_new in (True, False)]
        may_split = may_split and len(set(folders.values())) > 1
        if not (may_split and any(self._collide(side, folders, equal_too) for side in sides)):
            # Among many roots, a folder of samples may well have held one object twice all along.
            places = {part: self.place(part) for part in files}
            if equal_too and self._collide(sides[1] or sides[0], places, equal_too=False):
                yield from ((place, [part]) for part, place in places.items())
            elif files:
                yield posixpath.commonpath(list(folders.values())) or ".", files
            return
        below: dict[tuple[str, ...], list[Part]] = defaultdict(list)
        for part, folder in folders.items():
            below[tuple(folder.split("/")[: depth + 1])].append(part)
        for members in below.values():
            yield from self._split(members, depth + 1, may_split, equal_too)

    def _roots_collide(self, groups: list[Group]) -> bool:
        names = {part: group.name for group in groups for part in group.new}
        if len(set(names.values())) < 2 or not any(part.renderer for part in names):
            return False
        return self._collide(names, names, equal_too=False)

    def _collide(self, parts: Iterable[Part], homes: dict[Part, str], equal_too: bool) -> bool:
        seen: dict[Address, tuple[str, Object]] = {}
        for part in parts:
            for resource in part.built.resources:
                address = resource.address._replace(namespace=resource.namespace or self._namespace)
                home, body = seen.setdefault(address, (homes[part], resource.body))
                if home != homes[part] and (
                    equal_too or _starts_a_cluster(resource) or not same(body, resource.body)
                ):
                    return True
        return False

    def _add_counterpart(self, group: Group) -> None:
        """A folder that only gained or lost its last user is neither deleted nor created."""
        if len(group.parts) != 1 or not (part := group.parts[0]).renderer:
            return
        slot = self.slot_of[part]
        other, members = (slot.old, group.old) if group.new else (slot.new, group.new)
        members += self._root_at(slot, other, self.place(part))

    def _root_at(self, slot: Slot, layout: Layout | None, place: str) -> list[Part]:
        """Give a folder as a root, although something else uses it. Give none if it is not one."""
        path = layout and layout.side.tree.resolve(layout.folder, place)
        if not (layout and path):
            return []
        if not (renderer := layout.side.builds.renderer_of(Source(layout.side.tree, path))):
            return []
        part = self._used_roots.setdefault((layout, path), Part(layout.side, path, renderer))
        self.slot_of[part], self.layout_of[part] = slot, layout
        return [part]


def _starts_a_cluster(resource: Resource) -> bool:
    """Two folders with the same Flux or Argo CD object are two clusters, however equal they are."""
    return bool((follower := follower_of(resource)) and not follower.is_cluster_scoped)


def _is_root(group: Group) -> bool:
    return group.is_entry_point or any(part.renderer for part in group.parts)


def _are_several(groups: list[Group]) -> bool:
    """One root and the plain files beside it are one scope, also if the root was renamed."""
    roots = [group for group in groups if _is_root(group)]
    most = max(sum(bool(group.new) for group in roots), sum(bool(group.old) for group in roots))
    return most > 1 or len(groups) - len(roots) > 1


def _home(place: str, folders: Set[str]) -> str | None:
    """Find the innermost of some folders that is, or holds, a place."""
    around = (place, *(folder or "." for folder in folders_above(place)))
    return next((folder for folder in around if folder in folders), None) if folders else None
