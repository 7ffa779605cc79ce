"""Record the files that links may read, so that an edit to one is never taken for unused."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from diffs.inputs.links.followed import FollowedObjects
from diffs.inputs.links.nodes import Node
from diffs.inputs.links.walk import Walk
from diffs.inputs.roots.layout import Layout
from diffs.inputs.sides.files import may_hold_objects
from diffs.inputs.sides.side import Edit, Side
from diffs.inputs.submission import Unfollowed
from diffs.inputs.survey import Survey
from diffs.inputs.unread.ledger import FileLedger, PossibleReader
from diffs.load.renderer import BuildRequest
from diffs.load.trees import Source, is_within
from diffs.model.errors import InputError
from diffs.model.wording import some_of


class LinkReaders:
    """`ledger` gives the ledger of a side. `follow` is False under --no-follow."""

    def __init__(self, survey: Survey, ledger: Callable[[Side], FileLedger], follow: bool) -> None:
        self._survey, self._ledger, self._follow = survey, ledger, follow
        self._strays = cache(self._find_strays)

    def note_link(
        self, walk: Walk, node: Node, outcome: FollowedObjects, unfollowed: list[Unfollowed]
    ) -> None:
        """Under --no-follow, a submitted pointer is also added to `unfollowed`."""
        ledger, files, pointer = self._ledger(walk.side), node.link.reach.files, node.key.pointer
        ledger.followed[walk.side] |= files
        name = f"{pointer.kind} {pointer.name}"
        if node.link.build is None:
            description = f"a program that {name} uses and topoplan does not run"
            description = f"{name}, {node.link.doubt}" if node.link.doubt else description
            ledger.readers.append(PossibleReader(walk.side, lambda: files, description))
        elif node.link.code:
            ledger.planned_links |= files
        elif not self._follow:
            description = f"{name}, which was not followed"
            ledger.readers.append(PossibleReader(walk.side, lambda: files, description))
            if node.parent is None or node.parent.is_own:
                why = f"{node.follower.label} objects are not followed"
                unfollowed.append(Unfollowed(node.pointer, why, node.link.needs))
        elif node.key in outcome.failed:
            ledger.failed |= files
        elif node.key in outcome.reached:
            ledger.planned_links |= files
        if node.link.is_elsewhere and (node.error or not node.is_started):
            why = node.error.cause if node.error else "it was not built"
            description = f"a Kustomization in the source of {name}, and {why}"
            strays = partial(self._unfollowed_strays, walk.side)
            ledger.readers.append(PossibleReader(walk.side, strays, description))
        if pinned := node.link.pinned_files:
            description = f"{name}, which is pinned to another revision"
            ledger.readers.append(
                PossibleReader(walk.side, lambda: pinned, description, is_pinned=True)
            )
        if node.error and node.is_branch and node.link.may_lead_back:
            self.note_failed_branch(walk.layout, name, node.error)

    def _find_strays(self, side: Side) -> list[str]:
        """List the manifests that only a pointer in another repository could lead to."""
        parts = self._survey.strays - self._survey.led_to - self._survey.alternatives.keys()
        return [p.path for p in parts if p.side is side and may_hold_objects(side.tree, p.path)]

    def _unfollowed_strays(self, side: Side) -> set[str]:
        return set(self._strays(side)) - self._ledger(side).followed[side]

    def edits_a_stray(self, edit: Edit | None) -> bool:
        return bool(edit and edit.changes_any(self._strays(edit.new), self._strays(edit.old)))

    def note_undecided_sources(self) -> None:
        """Name the files around the named folder that a build of the repository's top may read."""
        if not (sources := sorted(self._survey.urls.undecided)):
            return
        description = (
            f"the build of the top folder of {some_of(sources)}, if that is this repository; "
            "say which it is with --repo-url, or plan the whole repository"
        )
        for slot in self._survey.slots:
            for layout in slot.layouts:
                files = cache(partial(_edited_around, layout, slot.edit))
                self._ledger(layout.side).readers.append(
                    PossibleReader(layout.side, files, description)
                )

    def note_failed_branch(self, layout: Layout, name: str, error: InputError) -> None:
        description = f"what {name} leads to, and {name} cannot be built: {error}"
        files = partial(layout.search.may_read, layout.top)
        self._ledger(layout.side).readers.append(PossibleReader(layout.side, files, description))


def _edited_around(layout: Layout, edit: Edit | None) -> list[str]:
    side = layout.side
    tree, builds, top = side.tree, side.builds, Source(side.tree, layout.top)
    files: Iterable[str]
    if builds.renderer_of(top):
        files = builds.reach(BuildRequest(top)).files
    else:
        files = (path for path in tree.walk(top.path) if may_hold_objects(tree, path))
    around = (path for path in files if not any(is_within(path, one) for one in side.targets))
    return [path for path in around if edit and edit.is_changed(side.key(path))]
