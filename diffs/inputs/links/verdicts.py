"""Decide what becomes of each link, given the fate of its pointer and of the links around it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from diffs.appliers.choice import Appliers, Choice
from diffs.appliers.rules import Subject
from diffs.inputs.links.nodes import Key, Node, have_same_settings
from diffs.inputs.sides.side import Edit
from diffs.load.follower import Followed, Verdict
from diffs.load.renderer import Built
from diffs.model.applier import Applier
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Address, Resource
from diffs.model.values import same
from diffs.model.wording import some_of


class Verdicts:
    """Ask about a link only once its parents are built on both sides."""

    def __init__(
        self,
        new: Mapping[Key, Node],
        old: Mapping[Key, Node],
        edit: Edit | None,
        address_of: Callable[[Resource], Address],
    ) -> None:
        self._new, self._old, self._edit, self._address_of = new, old, edit, address_of
        self._differs: dict[tuple[Node, Node], bool] = {}
        self._verdicts: dict[Key, Verdict | None] = {}
        self._takers: dict[tuple[str | None, Address], Node] | None = None

    def forget(self) -> None:
        """Call this whenever more has been built."""
        self._verdicts, self._takers = {}, None

    def differs(self, key: Key) -> bool:
        new, old = self._new.get(key), self._old.get(key)
        if new is None or old is None:
            return True
        if (new, old) not in self._differs:
            is_same = have_same_settings(new.link, old.link) and not self._is_touched(new, old)
            self._differs[new, old] = not is_same
        return self._differs[new, old]

    def is_reached(self, key: Key) -> bool:
        return self.differs(key) or self.is_recreated(key)

    def of(self, key: Key) -> Verdict | None:
        """Give None for a link whose pointer left the source but stays in the cluster."""
        if key not in self._verdicts:
            self._verdicts[key] = Verdict()  # Two links may have swapped their places.
            self._verdicts[key] = self._judge(key)
        return self._verdicts[key]

    def stays_as_it_was(self, key: Key) -> bool:
        """Say whether the cluster keeps the old version of an edited or removed pointer.

        That version goes on applying the new files. A link whose files are all gone just fails.
        """
        new, old, edit = self._new.get(key), self._old[key], self._edit
        if not edit or old.link.waits_for is None or old.is_own:
            return False
        if new and same(new.pointer.body, old.pointer.body):
            return False
        files = old.link.reach.files
        if files and not any(edit.new.file(edit.old.key(file)) for file in files):
            return False
        if old.parent and (verdict := self.of(old.parent.key)) and verdict.is_held_back:
            return True
        if new is None:
            return bool(files) and old.parent is not None and self._stays(old)
        return _is_skipped(new.pointer, old.pointer)

    def unapplied(
        self, key: Key, is_wanted: Callable[[tuple[str | None, Address]], bool]
    ) -> Iterator[tuple[Address, Resource | None, Resource | None]]:
        """Yield the objects whose edit a link does not apply, in their new and old versions."""
        nodes = self._new.get(key), self._old.get(key)
        if any(node and (node.error or not node.is_started) for node in nodes):
            return
        new, old = (
            {
                address: resource
                for resource in (node.resources() if node else ())
                if node and is_wanted((node.cluster, address := self._address_of(resource)))
            }
            for node in nodes
        )
        for address in {**new, **old}:
            after, before, verdict = new.get(address), old.get(address), self.of(key)
            if after and before and same(after.body, before.body):
                continue
            is_held = verdict is None or verdict.is_held_back or address in verdict.held
            if is_held or (after and before and _is_skipped(after, before)):
                yield address, after, before

    def old_objects(self, old: Node) -> Iterator[Resource]:
        """Yield a link's old objects, each with the applier that says what becomes of it."""
        for resource in old.resources(self._old_applier(old)):
            if resource.applier and self._loses(old, resource):
                resource.applier = replace(resource.applier, owner_is_deleted=True)
            yield resource

    def moves(self, keys: Iterable[Key]) -> Iterator[tuple[str | None, Diagnostic]]:
        """Say how to keep the objects that are deleted on their way to another link."""
        for old in (self._old[key] for key in sorted(keys, key=str) if key in self._old):
            lost: dict[Node, list[str]] = defaultdict(list)
            for resource in old.resources(self._old_applier(old)):
                if taker := self._loses(old, resource):
                    lost[taker].append(f"{resource.kind} {resource.name}")
            for taker, names in lost.items():
                giver, origin = old.key.pointer, taker.pointer.origin
                message = (
                    f"{giver.kind} {giver.name} may delete {some_of(names)} before "
                    f"{taker.pointer.kind} {taker.pointer.name} takes over. To move objects "
                    "safely, first protect them from pruning, in a commit of its own."
                )
                where = str(taker.key.pointer), origin.file, origin.line
                yield taker.key.cluster, Diagnostic("warning", "moved-object", message, *where)

    def _judge(self, key: Key) -> Verdict | None:
        new, old = self._new.get(key), self._old.get(key)
        if self._is_pointer_held_back(new, old):
            return Verdict(is_held_back=True)
        if old and new is None and self._stays(old):
            return None
        if old and new is None and self._is_orphaning(old):
            return Verdict(replace(old.link.applier, prunes=False))
        if self.is_recreated(key):
            removed, added = _compare(old, None), _compare(None, new)
            found = [*removed.diagnostics, *added.diagnostics]
            return replace(added, old_applier=removed.old_applier, diagnostics=found)
        return _compare(old, new) if self.differs(key) else Verdict()

    def _is_touched(self, new: Node, old: Node) -> bool:
        return self._edit is None or self._edit.touches(new.link.reach.files, old.link.reach.files)

    def _old_applier(self, old: Node) -> Applier | None:
        verdict = self.of(old.key)
        return (verdict.old_applier or old.link.applier) if verdict else None

    def _is_pointer_held_back(self, new: Node | None, old: Node | None) -> bool:
        """Say whether all that changed about a link is what its parent does not apply."""
        parents = [node.parent for node in (new, old) if node and node.parent]
        pointers = {node.key.pointer for node in (new, old) if node}
        verdicts = filter(None, (self.of(parent.key) for parent in parents))
        if not any(v.is_held_back or any(p in v.held for p in pointers) for v in verdicts):
            return False
        if new is None or old is None:
            return True
        # Settings that are not applied may name other files, which is no edit to those files.
        if self._edit is None or self._edit.changes_any(new.link.reach.files, old.link.reach.files):
            return False
        held = {self._address_of(one) for parent in parents for one in parent.built.resources}
        outside = (
            [r.body for r in n.link.needs if self._address_of(r) not in held] for n in (new, old)
        )
        return same(*outside)

    def _is_orphaning(self, old: Node) -> bool:
        verdict = self.of(old.parent.key) if old.parent else None
        return verdict is not None and old.key.pointer in verdict.orphaning

    def _stays(self, old: Node) -> bool:
        if old.parent is None:
            rules = Appliers([old.pointer], None, "auto", None).choose(None)
            return rules.why_kept(Subject(rules.applier, old.pointer.body)) is not None
        applier = self._old_applier(old.parent)
        return applier is None or _is_kept(old.pointer, applier)

    def is_recreated(self, key: Key) -> bool:
        """Say whether a pointer is deleted and created again, so that its objects may be too."""
        new, old = self._new.get(key), self._old.get(key)
        if not (new and old and old.parent and new.link.waits_for is not None):
            return False
        giver, taker, applier = old.parent, new.parent, self._old_applier(old.parent)
        is_moved = taker is not None and taker.key != giver.key and self._races(giver, taker)
        if applier is None or not (is_moved or applier.owner_is_deleted):
            return False
        return not _is_kept(old.pointer, applier)

    def _loses(self, old: Node, resource: Resource) -> Node | None:
        """Find the link that an object moves to, if its old link may delete it first."""
        applier = resource.applier
        if old.link.waits_for is None or not applier or not self.is_reached(old.key):
            return None
        taker = self._taker_of((old.cluster, self._address_of(resource)))
        if taker is None or taker.key == old.key or _is_kept(resource, applier):
            return None
        return taker if applier.owner_is_deleted or self._races(old, taker) else None

    def _taker_of(self, place: tuple[str | None, Address]) -> Node | None:
        """Find the link that has an object on the new side, and did not have it before."""
        if self._takers is None:
            self._takers = {}
            for key, node in self._new.items():
                if node.built.resources and self.differs(key):
                    before = self._old[key].built.resources if key in self._old else ()
                    had = set(map(self._address_of, before))
                    gained = set(map(self._address_of, node.built.resources)) - had
                    self._takers |= {(node.cluster, address): node for address in gained}
        return self._takers.get(place)

    def _races(self, giver: Node, taker: Node) -> bool:
        """Say whether a link may prune before another has applied, since it does not wait."""
        if giver.link.waits_for is None:
            return False
        waiting, seen = [giver.key], {giver.key}
        while waiting:
            node = self._new.get(waiting.pop())
            before = (
                {Key(giver.key.cluster, a, "") for a in node.link.waits_for or ()}
                if node
                else set()
            )
            waiting += before - seen
            seen |= before
        return taker.key not in seen


def _rules(applier: Applier) -> Choice:
    return Appliers((), None, "auto", None).choose(replace(applier, owner=applier.tool))


def _is_skipped(new: Resource, old: Resource) -> bool:
    subject = new.applier and Subject(new.applier, new.body, old.body, exists=True)
    return bool(subject and _rules(subject.applier).handling(subject).skipped)


def _is_kept(resource: Resource, applier: Applier) -> bool:
    return _rules(applier).why_kept(Subject(applier, resource.body)) is not None


def _compare(old: Node | None, new: Node | None) -> Verdict:
    node = new or old
    assert node
    has_failed = any(side and side.error for side in (old, new))

    def followed(side: Node) -> Followed:
        return Followed(side.pointer, side.link, Built() if has_failed else side.built, has_failed)

    return node.follower.load().compare(*(followed(n) if n else None for n in (old, new)))
