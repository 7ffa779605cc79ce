"""Build the links that an edit reaches, on both sides, and decide which objects count."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Final

from diffs.inputs.links.dependent_search import involves_cluster_class, words_of_dependents
from diffs.inputs.links.duplicate_search import find_duplicates
from diffs.inputs.links.followed import FollowedObjects
from diffs.inputs.links.nodes import Key, Node
from diffs.inputs.links.verdicts import Verdicts
from diffs.inputs.links.walk import Walk
from diffs.inputs.sides.side import Edit
from diffs.inputs.submission import Unfollowed
from diffs.load.follower import Verdict
from diffs.model.diagnostic import Diagnostic, caused_by_edit
from diffs.model.errors import UnavailableError
from diffs.model.resource import Resource
from diffs.model.values import canonical
from diffs.model.wording import some_of

_MOST_THREADS: Final = 8


class Following:
    """`edit` is None if the sides' files cannot be compared. Every link is then reached."""

    def __init__(
        self,
        new: Walk | None,
        old: Walk | None,
        edit: Edit | None,
        edits_a_stray: Callable[[], bool],
    ) -> None:
        # Whether a manifest is edited that no pointer in this repository leads to.
        self._edits_a_stray = cache(edits_a_stray)
        self._walks = [walk for walk in (new, old) if walk]
        self._new, self._old = (walk.nodes if walk else {} for walk in (new, old))
        self._verdicts = Verdicts(self._new, self._old, edit, self._walks[0].address_of)
        self._included: dict[Key, None] = {}
        self._kept: set[Key] = set()
        self._searched_charts = False

    def build(self, new: Sequence[Resource], old: Sequence[Resource]) -> None:
        """Build what the edit reaches. `new` and `old` are the submitted objects."""
        while (
            wanted := self._reached_links()
            or self._dependent_links(new, old)
            or self._duplicating_links()
        ):
            self._included |= dict.fromkeys(wanted)
            for key in filter(self._new.__contains__, wanted):
                old_node = None if self._verdicts.is_recreated(key) else self._old.get(key)
                self._new[key].link.succeed(old_node.link if old_node else None)
            _build_all([(w, w.nodes[k]) for w in self._walks for k in wanted if k in w.nodes])
            for walk in self._walks:
                walk.explore()
            self._verdicts.forget()
            self._keep_unapplied_pointers()
            self._keep_unapplied_objects()

    def outcome(self, has_base: bool) -> FollowedObjects:
        found, verdicts = FollowedObjects(), self._verdicts
        unseen = []
        keys = (key for key in self._included if self._nodes(key) and self._is_visible(key))
        for key in sorted(keys, key=self._depth):
            if is_reached := verdicts.is_reached(key):
                found.reached.add(key)
            if (verdict := verdicts.of(key)) is None:
                continue
            if failed := next((node for node in self._nodes(key) if node.error), None):
                if is_reached:
                    self._report_failure(failed, verdict, has_base, found)
                elif self._searched_charts and failed.link.applier.tool == "helm":
                    unseen.append(failed)
            else:
                self._add_objects(key, verdict, found)
        found.diagnostics += _unseen_clusters(unseen)
        found.diagnostics += verdicts.moves(found.reached)
        # Of two copies of an object the first is planned, so the edited one must come first.
        for objects in (found.new, found.old):
            objects.sort(key=lambda pair: pair[0].key not in found.reached)
        return found

    def _keep_unapplied_pointers(self) -> None:
        visible = (key for key in self._old.keys() - self._kept if self._is_visible(key))
        if self._walks[1:] and (keys := set(filter(self._verdicts.stays_as_it_was, visible))):
            self._kept |= keys
            for key in sorted(keys, key=str):
                self._walks[0].keep(self._old[key])
            self._walks[0].explore()
            self._verdicts.forget()

    def _keep_unapplied_objects(self) -> None:
        """Let the new side read a ConfigMap, a Secret or a source as the cluster keeps it."""
        walk, is_kept = self._walks[0], False
        for key in list(self._included) if self._new else ():
            if self._nodes(key) and self._is_visible(key) and self._verdicts.differs(key):
                for address, new, old in self._verdicts.unapplied(key, walk.is_asked_for):
                    place = self._nodes(key)[0].cluster, address
                    is_kept |= walk.keep_object(place, new, old, bool(self._walks[1:]))
        if is_kept:
            walk.explore()
            self._verdicts.forget()

    def _nodes(self, key: Key) -> list[Node]:
        return [nodes[key] for nodes in (self._new, self._old) if key in nodes]

    def _depth(self, key: Key) -> int:
        return max(node.depth for node in self._nodes(key))

    def _is_visible(self, key: Key) -> bool:
        """Say whether the link's parents were built on both sides, so that the sides agree."""
        return all(
            above.key in self._included
            and all(other.is_started and not other.error for other in self._nodes(above.key))
            for node in self._nodes(key)
            for above in node.ancestors()
        )

    def _unbuilt(self) -> Iterator[Key]:
        for key in {**self._new, **self._old}:
            nodes = self._nodes(key)
            is_done = key in self._included and all(node.is_started for node in nodes)
            if not is_done and all(node.link.build for node in nodes) and self._is_visible(key):
                yield key

    def _reached_links(self) -> list[Key]:
        return [
            key
            for key in self._unbuilt()
            if key in self._included
            or any(node.is_branch for node in self._nodes(key))
            or self._verdicts.is_reached(key)
            or self._holds_a_reached_link(key)
            or (self._nodes(key)[0].link.is_elsewhere and self._edits_a_stray())
        ]

    def _holds_a_reached_link(self, key: Key) -> bool:
        """Say whether a link that a search built on both sides leads to one that differs."""
        nodes = self._nodes(key)
        if not all(node.is_started for node in nodes):
            return False
        below = (child for walk in self._walks for child in walk.links_below(key))
        return any(self._verdicts.differs(child.key) for child in below)

    def _dependent_links(self, new: Sequence[Resource], old: Sequence[Resource]) -> list[Key]:
        """Pick unedited links whose objects may use, or explain, an object that changed."""
        if not (unbuilt := list(self._unbuilt())):
            return []
        reached = [key for key in self._included if self._verdicts.differs(key)]
        after, before = (
            [*own, *(r for key in reached if key in nodes for r in nodes[key].built.resources)]
            for own, nodes in ((new, self._new), (old, self._old))
        )
        searches, walk = words_of_dependents(after, before), self._walks[0]
        # A Composition whose function is edited has the dependents of one that is new.
        rerun = [node.pointer for key in reached for node in self._nodes(key) if node.link.code]
        searches |= words_of_dependents(rerun, ())
        # No search sees into a remote chart, which may hold the class or its Clusters.
        if opens_charts := involves_cluster_class(searches, after):
            searches.add(("HelmRelease",))
            self._searched_charts = True

        def is_dependent(node: Node) -> bool:
            if not (searches and node.link.reach.files):
                return opens_charts and node.link.applier.tool == "helm"
            text = "\n".join([canonical(node.link.inputs).decode(), *walk.texts(node)])
            return any(all(word in text for word in words) for words in searches)

        return [key for key in unbuilt if key in walk.nodes and is_dependent(walk.nodes[key])]

    def _duplicating_links(self) -> list[Key]:
        edited = [
            (self._new[key], self._old.get(key))
            for key in self._included
            if key in self._new and self._new[key].link.finds_duplicates
            if self._verdicts.differs(key)
        ]
        unbuilt = (self._new[key] for key in self._unbuilt() if key in self._new)
        return [node.key for node in find_duplicates(edited, unbuilt, self._walks[0].texts)]

    def _add_objects(self, key: Key, verdict: Verdict, into: FollowedObjects) -> None:
        old = self._old.get(key)
        new = old if verdict.is_held_back else self._new.get(key)
        into.diagnostics += ((key.cluster, note) for note in verdict.diagnostics)
        if old:
            into.secrets |= old.built.secrets
            into.old += ((old, resource) for resource in self._verdicts.old_objects(old))
        if new:
            into.secrets |= new.built.secrets
            for resource in new.resources(verdict.new_applier):
                if resource.applier and (why := verdict.held.get(resource.address)):
                    resource.applier = replace(resource.applier, not_applied=why)
                into.new.append((new, resource))
            if key in into.reached and not verdict.is_held_back:
                found = caused_by_edit(new.built.diagnostics, old.built.diagnostics if old else ())
                into.diagnostics += ((new.cluster, one) for one in found)

    def _report_failure(
        self, node: Node, verdict: Verdict, has_base: bool, into: FollowedObjects
    ) -> None:
        key = node.key
        into.failed.add(key)
        if not has_base and not node.link.reach.files and isinstance(node.error, UnavailableError):
            # Only the comparison with the baseline can tell whether this pointer is edited.
            found = Unfollowed(node.pointer, str(node.error), node.link.needs, key.cluster)
            into.unfollowed.append(found)
            return
        into.diagnostics += ((key.cluster, note) for note in verdict.diagnostics)
        is_orphaned = key not in self._new and not (verdict.old_applier or node.link.applier).prunes
        if verdict.is_held_back or is_orphaned:
            return
        pointer, error = key.pointer, node.error
        name = "/".join(filter(None, (pointer.namespace, pointer.name)))
        # The missing source's version already tells that it is the new side's.
        if isinstance(error, UnavailableError) and error.side == "desired":
            error = UnavailableError(error.cause, error.file, error.line)
        message = (
            f"The objects of {pointer.kind} {name} cannot be "
            f"predicted, and none is planned as deleted: {error}."
        )
        origin = error if error and error.file else node.pointer.origin
        failure = Diagnostic(
            "error", "unknown-build", message, str(pointer), origin.file, origin.line
        )
        into.diagnostics.append((key.cluster, failure))


def _unseen_clusters(releases: list[Node]) -> Iterator[tuple[str | None, Diagnostic]]:
    if releases:
        names = some_of([f"{node.pointer.kind} {node.pointer.name}" for node in releases])
        message = (
            f"{names} could not be rendered, so any Cluster or ClusterClass there is not planned "
            "with this edit. For a remote chart, add --fetch or --source."
        )
        yield releases[0].key.cluster, Diagnostic("warning", "not-followed", message)


def _build_all(nodes: Sequence[tuple[Walk, Node]]) -> None:
    """Run the builds that wait for a program or a download side by side, in threads."""
    for walk, node in nodes:
        walk.expect(node)
    slow = [(w, n) for w, n in nodes if not (n.is_started or n.link.reach.is_self_contained)]
    if len(slow) < 2:
        for walk, node in nodes:
            walk.build(node)
        return
    from concurrent.futures import ThreadPoolExecutor

    for walk, node in slow:
        walk.texts(node)  # Git reads a revision's files in batches, which threads must not share.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        runs = {node: pool.submit(node.link.build).result for _, node in slow if node.link.build}
        for walk, node in nodes:
            walk.build(node, runs.get(node))
    finally:
        pool.shutdown(cancel_futures=True)
