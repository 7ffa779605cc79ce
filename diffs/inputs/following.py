"""Build the links that an edit reaches, on both sides, and decide which objects count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from diffs.appliers.choice import Appliers
from diffs.appliers.rules import Subject
from diffs.inputs.dependents import words_of_dependents
from diffs.inputs.side import Edit
from diffs.inputs.submission import Unfollowed
from diffs.inputs.walk import Key, Node, Walk
from diffs.load.follower import Followed, Verdict
from diffs.model.applier import Applier
from diffs.model.diagnostic import Diagnostic, caused_by_edit
from diffs.model.errors import UnavailableError
from diffs.model.resource import Resource
from diffs.model.values import canonical, same


@dataclass
class Outcome:
    """The followed objects of each side, with the node that gave them."""

    new: list[tuple[Node, Resource]] = field(default_factory=list)
    old: list[tuple[Node, Resource]] = field(default_factory=list)
    # Each with the cluster of the pointer that it is about.
    diagnostics: list[tuple[str | None, Diagnostic]] = field(default_factory=list)
    unfollowed: list[Unfollowed] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    # The links that the edit reaches, and those among them that failed.
    reached: set[Key] = field(default_factory=set)
    failed: set[Key] = field(default_factory=set)


class Following:
    """`edit` is None if the sides' files cannot be compared. Every link is then reached."""

    def __init__(self, new: Walk | None, old: Walk | None, edit: Edit | None) -> None:
        self._walks = [walk for walk in (new, old) if walk]
        self._new, self._old = (walk.nodes if walk else {} for walk in (new, old))
        self._edit = edit
        self._included: dict[Key, None] = {}
        self._compared: dict[Key, bool] = {}

    def build(self, new: Sequence[Resource], old: Sequence[Resource]) -> None:
        """Build what the edit reaches. `new` and `old` are the submitted objects."""
        while wanted := self._reached_links() or self._dependent_links(new, old):
            self._included |= dict.fromkeys(wanted)
            for walk in self._walks:
                for key in self._included:
                    if key in walk.nodes:
                        walk.build(walk.nodes[key])
                walk.explore()

    def outcome(self, has_base: bool) -> Outcome:
        found = Outcome()
        old_appliers: dict[Key, Applier | None] = {}
        for key in sorted(filter(self._is_visible, self._included), key=self._depth):
            new, old = self._new.get(key), self._old.get(key)
            if is_reached := self._is_reached(key):
                found.reached.add(key)
            if failed := next((node for node in (new, old) if node and node.error), None):
                self._report_failure(failed, is_reached, has_base, found)
            elif not (new is None and old and _stays(old, old_appliers)):
                verdict = _compare(old, new) if is_reached else Verdict()
                old_appliers[key] = verdict.old_applier or (old.link.applier if old else None)
                _add_objects(old if verdict.is_held_back else new, old, verdict, is_reached, found)
                found.diagnostics += ((key.cluster, note) for note in verdict.diagnostics)
        # Of two copies of an object the first is planned, so the edited one must come first.
        for objects in (found.new, found.old):
            objects.sort(key=lambda pair: pair[0].key not in found.reached)
        return found

    def _nodes(self, key: Key) -> list[Node]:
        return [nodes[key] for nodes in (self._new, self._old) if key in nodes]

    def _depth(self, key: Key) -> int:
        return max(node.depth for node in self._nodes(key))

    def _is_visible(self, key: Key) -> bool:
        """Say whether the link's parents were built on both sides, so that the sides agree."""
        parents = (node.parent.key for node in self._nodes(key) if node.parent)
        return all(
            parent in self._included and not any(node.error for node in self._nodes(parent))
            for parent in parents
        ) and all(self._ancestors_built(node) for node in self._nodes(key))

    def _ancestors_built(self, node: Node) -> bool:
        above = node.parent
        while above and not any(other.error for other in self._nodes(above.key)):
            above = above.parent
        return above is None

    def _is_reached(self, key: Key) -> bool:
        new, old = self._new.get(key), self._old.get(key)
        if new is None or old is None or self._edit is None:
            return True
        if key not in self._compared:
            one, other = new.link, old.link
            self._compared[key] = (
                not same(one.inputs, other.inputs)
                or (one.destination, one.applier) != (other.destination, other.applier)
                or self._edit.touches(one.reach.files, other.reach.files)
            )
        return self._compared[key]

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
            or self._is_reached(key)
        ]

    def _dependent_links(self, new: Sequence[Resource], old: Sequence[Resource]) -> list[Key]:
        """Pick unedited links whose objects may use, or explain, an object that changed."""
        if not (unbuilt := list(self._unbuilt())):
            return []
        reached = [key for key in self._included if self._is_reached(key)]
        sides = (
            [*own, *(r for key in reached if key in nodes for r in nodes[key].built.resources)]
            for own, nodes in ((new, self._new), (old, self._old))
        )
        searches, walk = words_of_dependents(*sides), self._walks[0]

        def is_dependent(node: Node) -> bool:
            inputs = canonical(node.link.inputs).decode() if searches else ""
            return bool(node.link.reach.files) and any(
                walk.mentions(node, [word for word in words if word not in inputs])
                for words in searches
            )

        return [key for key in unbuilt if key in walk.nodes and is_dependent(walk.nodes[key])]

    def _report_failure(self, node: Node, is_reached: bool, has_base: bool, into: Outcome) -> None:
        if not is_reached:
            return
        into.failed.add(node.key)
        if not has_base and not node.link.reach.files and isinstance(node.error, UnavailableError):
            # Only the comparison with the baseline can tell whether this pointer is edited.
            found = Unfollowed(node.pointer, str(node.error), node.link.needs, node.key.cluster)
            into.unfollowed.append(found)
            return
        pointer, error = node.key.pointer, node.error
        message = (
            f"The objects of {pointer.kind} {pointer.namespace}/{pointer.name} cannot be "
            f"predicted, and none is planned as deleted: {error}."
        )
        origin = error if error and error.file else node.pointer.origin
        failure = Diagnostic(
            "error", "unknown-build", message, str(pointer), origin.file, origin.line
        )
        into.diagnostics.append((node.key.cluster, failure))


def _compare(old: Node | None, new: Node | None) -> Verdict:
    node = new or old
    assert node
    sides = (Followed(n.pointer, n.link, n.built) if n else None for n in (old, new))
    return node.follower.load().compare(*sides)


def _stays(old: Node, old_appliers: dict[Key, Applier | None]) -> bool:
    """Say whether a pointer that left the source stays in the cluster, and so do its objects."""
    if old.parent is None:
        rules = Appliers([old.pointer], None, "auto", None).choose(None)
        return rules.why_kept(Subject(rules.applier, old.pointer.body)) is not None
    if (applier := old_appliers.get(old.parent.key)) is None:
        return True
    rules = Appliers((), None, "auto", None).choose(applier)
    return rules.why_kept(Subject(applier, old.pointer.body)) is not None


def _add_objects(
    new: Node | None, old: Node | None, verdict: Verdict, is_reached: bool, into: Outcome
) -> None:
    if new:
        into.secrets |= new.built.secrets
        into.new += ((new, resource) for resource in new.resources(verdict.new_applier))
    if old:
        into.secrets |= old.built.secrets
        into.old += ((old, resource) for resource in old.resources(verdict.old_applier))
    if new and is_reached:
        found = caused_by_edit(new.built.diagnostics, old.built.diagnostics if old else ())
        into.diagnostics += ((new.cluster, one) for one in found)
