"""Leave out the loose manifests that have an object which the edit starts or stops deploying.

Loose manifests share a scope with the root and the pointers beside them. Without this step, an
object that moves to a folder such as `archive` is on both sides, although Flux would prune it.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Final, TypeAlias

from diffs.inputs.roots.grouping import Group, Slot
from diffs.inputs.roots.layout import Layout, holds
from diffs.inputs.roots.parts import Part
from diffs.inputs.survey import Survey
from diffs.load.trees import MANIFEST_SUFFIXES, is_within
from diffs.model.errors import InputError
from diffs.model.values import dig

_WHY: Final = "the edit starts or stops deploying another copy of its objects"
# An object's kind, name and namespace, as they are written.
_Name: TypeAlias = tuple[str, str, str]
# The deployed files of one side, each with the kinds and names of the pointers that lead to it.
_Deployed: TypeAlias = dict[str, set[tuple[str, str]]]


def leave_out_moved(survey: Survey, follow: bool) -> None:
    for group in survey.groups:
        slots = dict.fromkeys(survey.grouper.slot_of[part] for part in group.parts)
        moved = {survey.identity(p) for slot in slots for p in _moved(survey, group, slot, follow)}
        for part in group.parts if moved else ():
            if survey.identity(part) in moved:
                (group.new if part in group.new else group.old).remove(part)
                survey.alternatives[part] = _WHY
                if len(survey.groups) == 1 and group.name == survey.grouper.name(part):
                    group.name = "."


def _moved(survey: Survey, group: Group, slot: Slot, follow: bool) -> list[Part]:
    """Pick the parts that nothing deploys, with an object that only one side deploys."""
    if not (slot.new and slot.old and slot.edit and group.new and group.old):
        return []
    layouts, layout_of = slot.layouts, survey.grouper.layout_of
    lasting = set(map(survey.identity, group.new)) & set(map(survey.identity, group.old))
    deployed: dict[Layout, _Deployed] = {layout: defaultdict(set) for layout in layouts}
    loose = []
    is_kept = group.is_entry_point and all(layout.entry_points for layout in layouts)
    for part in (part for part in group.parts if layout_of[part] in layouts):
        tops = layout_of[part].entry_points if is_kept else ()
        is_root = part.renderer and survey.identity(part) in lasting
        if is_root or any(is_within(part.path, top) for top in tops):
            deployed[layout_of[part]].update((file, set()) for file in part.reach.files)
        elif not part.is_named:
            loose.append(part)
    if loose and follow and any(map(survey.may_point, group.parts)):
        _add_followed(survey, group, deployed)
    read = {layout: set(files) for layout, files in deployed.items()}
    if not (loose := [part for part in loose if not holds(read[layout_of[part]], part)]):
        return []
    new_keys, old_keys = (set(map(layout.side.key, read[layout])) for layout in layouts)
    same = {key for key in new_keys & old_keys if not slot.edit.is_changed(key)}
    new, old = (
        {
            name: pointers
            for file, pointers in deployed[layout].items()
            if layout.side.key(file) not in same
            for name in _names(layout, [file])
        }
        for layout in layouts
    )
    moving = {name: (new | old)[name] for name in new.keys() ^ old.keys()}

    def has_a_copy(part: Part) -> bool:
        names = _names(layout_of[part], part.reach.files)
        # The file of a root Application stays, since nothing would be followed without it.
        own = {name[:2] for name in names}
        return any(own.isdisjoint(moving[name]) for name in names & moving.keys())

    return list(filter(has_a_copy, loose)) if moving else []


def _add_followed(survey: Survey, group: Group, deployed: dict[Layout, _Deployed]) -> None:
    """Count the links below those of both sides. Others take over from kubectl, or hand back."""
    new, old = survey.walks(group)
    if not (new and old):
        return
    lasting = new.nodes.keys() & old.nodes.keys()
    for walk in (walk for walk in (new, old) if walk.layout in deployed):
        for node in walk.nodes.values():
            chain = [node, *node.ancestors()]
            if chain[-1].key in lasting and node.link.build and not node.link.only_consults:
                pointers = {(one.pointer.kind, one.pointer.name) for one in chain}
                for file in node.link.reach.files:
                    deployed[walk.layout][file] |= pointers


def _names(layout: Layout, files: Iterable[str]) -> set[_Name]:
    found = set()
    for file in (file for file in files if file.endswith(MANIFEST_SUFFIXES)):
        with suppress(InputError):  # A template, or a file that its build will complain of.
            for body in (one.value for one in layout.search.documents(file)):
                name, namespace = (dig(body, "metadata", key) for key in ("name", "namespace"))
                if name:
                    found.add((str(dig(body, "kind")), str(name), str(namespace)))
    return found
