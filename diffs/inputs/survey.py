"""Decide what the scopes of a plan are, by following pointers as far as that takes."""

import posixpath
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from diffs.inputs.links.repository_urls import RepositoryUrls
from diffs.inputs.links.walk import Walk
from diffs.inputs.options import BuildOptions
from diffs.inputs.registry import FOLLOWERS, follower_of
from diffs.inputs.roots.grouping import Group, Grouper, Slot
from diffs.inputs.roots.layout import Layout, RootChoiceError, holds, locate_root
from diffs.inputs.roots.parts import Part
from diffs.inputs.roots.pointers import PointerSearch
from diffs.inputs.sides.builds import SideBuilds
from diffs.inputs.sides.side import Edit, Side, pair_sides, relative
from diffs.load.trees import Source, is_within
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, on_side

if TYPE_CHECKING:
    from diffs.inputs.charts.environments import Environments


def open_slots(
    new: Sequence[Side], old: Sequence[Side], options: BuildOptions
) -> tuple[list[Slot], list[Edit]]:
    """Find the chosen roots on each side, and search the folders for their parts."""
    edits = {edit.new: edit for edit in pair_sides(new, old)}
    paired = {edit.old for edit in edits.values()}
    pairs: list[tuple[Side | None, Side | None]] = [
        *((side, edits[side].old if side in edits else None) for side in new),
        *((None, side) for side in old if side not in paired),
    ]
    slots = []
    for pair in pairs:
        if pair[0] and pair[0].wrapper and not (pair[1] or options.roots):
            pair[0].anchor = pair[0].wrapper
        targets = _targets(pair, options)
        edit = edits.get(pair[0]) if pair[0] else None
        if edit and options.base_roots and (both := next(filter(all, targets), None)):
            edit.new.anchor, edit.old.anchor = map(str, both)  # The sides lie in different folders.
            edits[edit.new] = edit = Edit(edit.new, edit.old)
        searches = [PointerSearch(side) if side else None for side in pair]
        for paths in targets:
            one, other = map(_layout, pair, searches, paths)
            if one and other:
                one.other, other.other = other, one
            slots.append(Slot(one, other, edit, ""))
    slots = [slot for slot in slots if slot.layouts]
    for slot in slots:
        slot.prefix = _prefix(slot.layouts[0], is_alone=len(slots) == 1, one_path=len(pairs) == 1)
    return slots, list(edits.values())


def _layout(side: Side | None, search: PointerSearch | None, path: str | None) -> Layout | None:
    if not (side and search and path):
        return None
    with on_side(side.builds.side):
        return Layout(side, search, path)


def _targets(
    pair: tuple[Side | None, Side | None], options: BuildOptions
) -> list[tuple[str | None, str | None]]:
    """Give each chosen root's path on both sides. A side may lack it, but not both."""
    new, old = pair
    if not (options.roots or options.base_roots) or not any(s and s.is_folder for s in pair):
        return [(_whole(new), _whole(old))]
    roots = options.roots or (".",)
    base_roots = options.base_roots or roots
    named: list[tuple[str | None, str | None]] = [
        *((root, root if root in base_roots else None) for root in roots),
        *((None, root) for root in base_roots if root not in roots),
    ]
    if len(roots) == len(base_roots):
        named = [*zip(roots, base_roots, strict=True)]
    targets = []
    for root, base_root in named:
        targets.append((_chosen(new, root), _chosen(old, base_root)))
        side, asked = (new, root) if new and root else (old, base_root)
        if targets[-1] == (None, None) and side and asked:
            raise _no_such_root(side, asked)
    targets = sorted(set(targets), key=lambda paths: str(paths[0] or paths[1]))
    for side, paths in zip(pair, zip(*targets, strict=True), strict=True):
        if side:
            side.targets = list(filter(None, paths))
    return targets


def _whole(side: Side | None) -> str | None:
    return side.targets[0] if side and side.targets else None


def _chosen(side: Side | None, root: str | None) -> str | None:
    if side and root and side.is_folder:
        return locate_root(side, root)
    return _whole(side) if root else None


def _no_such_root(side: Side, root: str) -> InputError:
    layout = Layout(side, PointerSearch(side), side.source.path)
    found = sorted({*layout.entry_points} or {part.path for part in layout.roots})
    if not found:
        where = side.tree.display(side.source.path)
        return InputError(f"there is no file or folder {root!r} to build", where)
    choices = [relative(path, side.source.path) for path in found]
    return RootChoiceError(f"there is no folder {root!r}", choices)


def _prefix(layout: Layout, is_alone: bool, one_path: bool) -> str:
    """Give what the names of a slot's scopes start with."""
    side = layout.side
    is_root = layout.target in layout.entry_points or any(p.is_named for p in layout.roots)
    if is_alone and (side.has_inner_roots or not is_root):
        return "."
    if side.wrapper == side.anchor and not side.builds.options.base_roots:
        return relative(layout.folder, side.anchor)
    if one_path and not is_alone:
        return relative(layout.target, side.source.path)
    return side.tree.display(layout.target)


class Survey:
    """The groups of a plan, without the parts that pointers in other groups lead to."""

    def __init__(self, slots: Sequence[Slot], options: BuildOptions) -> None:
        self.slots, self._options = slots, options
        self.layouts = [layout for slot in slots for layout in slot.layouts]
        self.grouper = Grouper(slots, options.namespace)
        self.urls = RepositoryUrls(options.repo_urls, self.layouts)
        self._walk, self._seeds = cache(self._make_walk), cache(self._find_seeds)
        self.alternatives = self.grouper.alternatives() if options.all_roots else {}
        self.strays = {*self.alternatives, *(self.grouper.strays() if options.follow else ())}
        if options.stored is not None:  # A snapshot or cluster is that of the top's own root.
            self.strays |= self._inner_roots()
        led_to = {p for layout in self.layouts if options.follow for p in layout.may_be_followed()}
        led_to -= {part for part in led_to if self._is_in_entry_point(part)}
        # The parts that a pointer seems to lead to, by its text alone.
        self.led_to = self._on_both_sides(led_to)
        self._environments = self._find_environments()
        self.groups = self._group(self.led_to)
        self.notes: list[Diagnostic] = []
        if self._environments and options.all_roots:
            self.groups, self.notes = self._environments.added_to(self.groups)
        elif self._environments:
            self.notes += self._environments.missing_from(self.groups)

    def usable(self, group: Group) -> tuple[list[Part], list[Part]]:
        """Give each side's parts, without those that failed on either side."""
        failed = {self.identity(part) for part in group.parts if part.error}
        new, old = (
            [p for p in side if self.identity(p) not in failed] for side in (group.new, group.old)
        )
        return new, old

    def walks(self, group: Group) -> tuple[Walk | None, Walk | None]:
        new, old = (
            (*usable, *(s for part in parts if part not in usable for s in self._seeds(part)))
            if group.is_entry_point and len(usable) < len(parts)
            else tuple(usable)
            for usable, parts in zip(self.usable(group), (group.new, group.old), strict=True)
        )
        return self._walk(new), self._walk(old)

    def _find_seeds(self, failed: Part) -> list[Part]:
        """Give the file that starts Flux, which can build what Kustomize alone refuses."""
        markers = tuple(f"/{marker}" for info in FOLLOWERS for marker in info.entry_markers)
        files = sorted(failed.reach.files) if failed.renderer and self._options.follow else ()
        seeds = [Part(failed.side, file) for file in files if file.endswith(markers)]
        self.grouper.layout_of |= dict.fromkeys(seeds, self.grouper.layout_of[failed])
        return seeds

    def may_point(self, part: Part) -> bool:
        return self.grouper.layout_of[part].search.may_point(part.reach.files)

    def taken_in(self, group: Group, parts: Sequence[Part], failed_too: bool) -> set[Part]:
        """Pick the parts that the group's pointers lead to, on either side."""
        found = set()
        for walk in filter(None, self.walks(group)):
            files, consulted = set[str](), set[str]()
            for node in walk.nodes.values():
                files |= node.link.pinned_files
                if node.link.build and (failed_too or not node.error):
                    (consulted if node.link.only_consults else files).update(node.link.reach.files)
            own = [part for part in parts if part.side is walk.side]
            found |= {part for part in own if holds(files, part)}
            plain = (part for part in own if not part.renderer and holds(consulted, part))
            found |= {part for part in plain if not part.built.resources}
        return self._on_both_sides(found)

    def pointing_environments(self) -> list[Group]:
        """Give a group for each values file of a chart that holds Flux or Argo CD objects."""
        charts = (part for group in self.groups for part in group.new if part.is_chart)
        if self._options.charts.need_a_chart or not any(map(self.may_point, charts)):
            return []
        from diffs.inputs.charts.environments import Environments

        return list(Environments(self.grouper).of_pointers_alone(self.groups))

    def _find_environments(self) -> "Environments | None":
        """Look for the charts' values only if the user gave none, and named no release."""
        options = self._options
        if options.charts.need_a_chart or options.stored is not None:
            return None
        if not any(p.is_chart and slot.edit for p, slot in self.grouper.slot_of.items()):
            return None
        from diffs.inputs.charts.environments import Environments  # Only charts need it.

        return Environments(self.grouper)

    def _group(self, led_to: set[Part]) -> list[Group]:
        """Follow the other parts' pointers first, then see which parts nothing led to after all."""
        options, everything = self._options, list(self.grouper.slot_of)
        keep_apart = options.all_roots and len(options.roots) > 1
        left_out = led_to | self.strays
        groups = self.grouper.group(left_out, keep_apart, options.all_roots)
        if not options.follow or (len(groups) == 1 and not led_to):
            return groups
        for _ in range(2):
            taken: set[Part] = set()
            environments = self._environments if options.all_roots else None
            more = environments.of_pointers(groups) if environments else []
            for group in sorted([*groups, *more], key=lambda g: (not g.is_entry_point, g.name)):
                own = self._on_both_sides(set(group.parts)) if group in more else set(group.parts)
                if any(part not in taken and self.may_point(part) for part in own):
                    others = self.taken_in(group, everything, failed_too=True) - own
                    taken |= {part for part in others if not self._is_in_entry_point(part)}
            if taken | self.strays == left_out:
                break
            left_out = taken | self.strays
            groups = self.grouper.group(left_out, keep_apart, options.all_roots)
        return groups

    def _inner_roots(self) -> set[Part]:
        holders = (layout for layout in self.layouts if layout.side.has_inner_roots)
        return {part for layout in holders for part in layout.roots if not part.is_named}

    def _is_in_entry_point(self, part: Part) -> bool:
        place = self.grouper.place(part)
        folders = self.grouper.slot_of[part].entry_points
        return any(folder == "." or f"{place}/".startswith(f"{folder}/") for folder in folders)

    def identity(self, part: Part) -> tuple[Slot, str]:
        """Give what a part has in common with its other version."""
        return self.grouper.slot_of[part], self.grouper.place(part)

    def _on_both_sides(self, parts: set[Part]) -> set[Part]:
        wanted = set(map(self.identity, parts))
        return {part for part in self.grouper.slot_of if wanted and self.identity(part) in wanted}

    def _make_walk(self, parts: tuple[Part, ...]) -> Walk | None:
        holder = next((p for p in parts if any(map(follower_of, p.built.resources))), None)
        # A snapshot has pointers too, but no repository for them to lead into.
        if holder is None or holder.side.builds.side == "current":
            return None
        resources = (resource for part in parts for resource in part.built.resources)
        return Walk(self.grouper.layout_of[holder], self.urls, resources, self._options.stored)

    def alone(self) -> "Survey":
        """Survey the desired side as the gate does, which has no base, snapshot or cluster."""
        if self._options.stored is None and all(slot.old is None for slot in self.slots):
            return self
        slots = [replace(slot, old=None, edit=None) for slot in self.slots if slot.new]
        return Survey(slots, replace(self._options, stored=None))

    def alone_with(self, builds: SideBuilds) -> "Survey":
        """Survey the desired side alone, and keep nothing that was built so far."""
        searches: dict[Side, tuple[Side, PointerSearch]] = {}
        slots = []
        for slot in self.slots:
            if layout := slot.new:
                if layout.side not in searches:
                    side = copy(layout.side)
                    side.builds = builds
                    searches[layout.side] = side, PointerSearch(side)
                fresh = Layout(*searches[layout.side], layout.target)
                builds.manifests += (Source(fresh.side.tree, part.path) for part in fresh.plain)
                slots.append(replace(slot, new=fresh, old=None, edit=None))
        return Survey(slots, builds.options)

    def _is_own_folder(self, group: Group) -> bool:
        """Say whether choosing a group's folder gives that group alone."""
        if group.is_entry_point or any(part.renderer for part in group.parts):
            return True
        others = (other.name for other in self.groups if other is not group)
        holds_others = any(group.name == "." or is_within(name, group.name) for name in others)
        return not holds_others and group.name != self.grouper.name(group.parts[0])

    def root_names(self) -> Iterator[str]:
        """Yield what `root` takes to choose each group. Lone files would only hide the folders."""
        for group in list(filter(self._is_own_folder, self.groups)) or self.groups:
            part = group.parts[0]
            layout, prefix = self.grouper.layout_of[part], self.grouper.slot_of[part].prefix
            path = posixpath.join(layout.folder, posixpath.relpath(f"/{group.name}", f"/{prefix}"))
            yield relative(posixpath.normpath(path), layout.side.source.path)
