"""Follow the pointers of one scope, on one side, building no more than is asked for."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from diffs.inputs.builds import TooManyObjectsError
from diffs.inputs.registry import follower_of
from diffs.inputs.roots import Layout
from diffs.inputs.urls import RepositoryUrls
from diffs.load.follower import FollowerInfo, Link
from diffs.load.renderer import Built
from diffs.load.trees import Source
from diffs.model.applier import Applier
from diffs.model.errors import InputError, LimitError, UnreadableError, on_side
from diffs.model.resource import Address, Resource

_DEEPEST: Final = 30
_SEARCHES_AT_ONCE: Final = 4


class Key(NamedTuple):
    """What makes two links, one on each side, the same link."""

    cluster: str | None  # Where the pointer is. None: in the scope that the walk started from.
    pointer: Address
    name: str


@dataclass(eq=False)
class Node:
    """A link, and what became of it."""

    key: Key
    pointer: Resource
    follower: FollowerInfo
    link: Link
    parent: "Node | None"
    # Whether it may lead to further files. Such a link is always built, to find those files.
    is_branch: bool
    # Whether it leads to the folder that its own pointer was submitted in.
    is_own: bool
    # Whether it was found by building branches alone, as the gate finds it too.
    is_early: bool
    is_started: bool = False
    built: Built = field(default_factory=Built)
    error: InputError | None = None

    @property
    def cluster(self) -> str | None:
        """Name the cluster that gets the objects."""
        return self.link.destination or self.key.cluster

    def resources(self, applier: Applier | None = None) -> list[Resource]:
        return [_applied_by(one, applier or self.link.applier) for one in self.built.resources]

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 1


class _SearchingError(Exception):
    """A pointer needs an object that is still being searched for, so the pointer must wait."""


class Walk:
    """The Repository that followers see."""

    def __init__(self, layout: Layout, urls: RepositoryUrls, resources: Iterable[Resource]) -> None:
        self.side, self.search, self.builds = layout.side, layout.search, layout.side.builds
        self.layout, self.top = layout, Source(layout.side.tree, layout.top)
        self.is_at = urls.is_at
        self.nodes: dict[Key, Node] = {}
        self._known: dict[Address, Resource] = {}
        self._waiting: deque[tuple[Address, Node | None]] = deque()
        self._pointers: dict[tuple[str | None, Address], tuple[Resource, Node | None]] = {}
        self._needs: dict[tuple[Address, Node | None], object] = {}
        self._searching: set[object] = set()
        self._searched: set[object] = set()
        self._own: dict[str | None, str] = {
            self.side.tree.display(file): file for file in layout.own_pointer_files
        }
        # A pointer that leads to its own folder may patch the pointers beside it, so it goes first.
        self._add(
            sorted(resources, key=lambda resource: resource.origin.file not in self._own), None
        )
        self.explore()

    def namespace_of(self, resource: Resource) -> str:
        inherited = resource.applier and resource.applier.namespace
        return resource.namespace or inherited or self.builds.options.namespace

    def address_of(self, resource: Resource) -> Address:
        return resource.address._replace(namespace=self.namespace_of(resource))

    def find(self, address: Address, search: bool = True) -> Resource | None:
        if search and address not in self._known:
            self._search(address, (address.kind, address.name))
        if (found := self._known.get(address)) or (stored := self.builds.options.stored) is None:
            return found
        with suppress(UnreadableError):
            return stored.get(address)
        return None

    def find_all(self, group: str, kind: str, mentioning: str) -> list[Resource]:
        self._search((group, kind, mentioning), (mentioning,))
        found: dict[Address, Resource] = {}
        if (stored := self.builds.options.stored) is not None:
            with suppress(UnreadableError):
                found = {resource.address: resource for resource in stored.of_kind(group, kind)}
        found |= {a: r for a, r in self._known.items() if a.kind == kind and a.group == group}
        return list(found.values())

    def mentions(self, node: Node, words: Iterable[str]) -> bool:
        """Say whether each word is in a file that the link may read."""
        files = node.link.reach.files
        return all(any(word in self.search.text(file) for file in files) for word in words)

    def explore(self) -> None:
        """Make the links of every waiting pointer, and build the branches."""
        postponed = []
        while self._waiting:
            item = self._waiting.popleft()
            try:
                if item in self._needs:
                    self._require_search(self._needs[item])
                nodes = list(self._nodes_of(*item))
            except _SearchingError as error:
                self._needs[item] = error.args[0]
                postponed.append(item)
                continue
            for node in nodes:
                self.nodes[node.key] = node
                if node.is_branch:
                    self.build(node)
        self._waiting += postponed

    def build(self, node: Node) -> None:
        if node.is_started or node.link.build is None:
            return
        node.is_started = True
        try:
            with on_side(self.builds.side):
                self._check_limits(node)
                built = node.link.build()
        except TooManyObjectsError:
            raise
        except InputError as error:
            node.error = error
            return
        node.built = built
        self._add(node.resources(), node)

    def _check_limits(self, node: Node) -> None:
        if node.depth > _DEEPEST:
            raise LimitError(f"objects lead to further objects more than {_DEEPEST} levels deep")
        if len(self._pointers) > (most := self.builds.limits.max_files):
            cause = f"more than {most:,} objects lead to further builds (TOPOPLAN_MAX_FILES)"
            raise TooManyObjectsError(cause)

    def _add(self, resources: Iterable[Resource], parent: Node | None) -> None:
        cluster = parent.cluster if parent else None
        for resource in resources:
            address = self.address_of(resource)
            if cluster is None or address not in self._known:
                self._known[address] = resource
            if follower_of(resource):
                earlier = self._pointers.get((cluster, address))
                if earlier is None:
                    self._waiting.append((address, parent))
                if earlier is None or earlier[1] is None:
                    self._pointers[cluster, address] = resource, parent

    def _nodes_of(self, address: Address, first_parent: Node | None) -> Iterator[Node]:
        cluster = first_parent.cluster if first_parent else None
        pointer, parent = self._pointers[cluster, address]
        follower = follower_of(pointer)
        assert follower
        for link in follower.load().follow(pointer, self):
            key, files = Key(cluster, address, link.name), link.reach.files
            is_branch = link.gives_pointers or self.search.may_point(files)
            is_own = is_branch and parent is None and self._own.get(pointer.origin.file) in files
            is_early = parent is None or (parent.is_early and parent.is_branch)
            yield Node(key, pointer, follower, link, parent, is_branch, is_own, is_early)

    def _require_search(self, wanted: object) -> None:
        is_busy = wanted in self._searching or len(self._searching) >= _SEARCHES_AT_ONCE
        if is_busy and wanted not in self._searched and wanted not in self._known:
            raise _SearchingError(wanted)

    def _search(self, wanted: object, words: tuple[str, ...]) -> None:
        """Build the links that mention some words, until the wanted object is known."""
        self._require_search(wanted)
        if wanted in self._searched:
            return
        self._searching.add(wanted)
        try:
            self.explore()
            for node in list(self.nodes.values()):
                if wanted in self._known:
                    break
                if not node.is_started and self.mentions(node, words):
                    self.build(node)
        finally:
            self._searching.remove(wanted)
        self._searched.add(wanted)


def _applied_by(resource: Resource, applier: Applier) -> Resource:
    """Give an object its link's applier, but keep what its build said of this one object."""
    if own := resource.applier:
        applier = replace(
            applier,
            prunes=applier.prunes and own.prunes,
            kept_paths=own.kept_paths,
            not_applied=applier.not_applied or own.not_applied,
        )
    return replace(resource, applier=applier)
