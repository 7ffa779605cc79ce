"""Follow the pointers of one scope, on one side, building no more than is asked for."""

import posixpath
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Final

from diffs.inputs.links.lookups import KnownObjects, Place, PointerView
from diffs.inputs.links.nodes import Key, Node, have_same_settings
from diffs.inputs.links.repository_urls import RepositoryUrls
from diffs.inputs.registry import follower_of
from diffs.inputs.roots.layout import Layout
from diffs.inputs.sides.builds import TooManyObjectsError
from diffs.load.renderer import Built
from diffs.load.trees import is_within
from diffs.model.baseline import Baseline
from diffs.model.errors import InputError, LimitError, UnavailableError, on_side
from diffs.model.resource import Resource
from diffs.model.values import same

_DEEPEST: Final = 30
# How often a link may lie below one that reads the same files, and how often it is built anew.
_MOST_RECURSIONS: Final = 3
_MOST_REBUILDS: Final = 10
# How many pointers may lead to the very files that they are in.
_MOST_OWN_BUILDS: Final = 20
# Of TOPOPLAN_MAX_FILES: how many branches may read the very files that another branch read.
_REPEATED_SHARE: Final = 10


class Walk:
    """A pointer is followed again whenever it, or an object that it looked up, changes."""

    def __init__(
        self,
        layout: Layout,
        urls: RepositoryUrls,
        resources: Iterable[Resource],
        stored: Baseline | None,
    ) -> None:
        self.layout, self.side, self.search = layout, layout.side, layout.search
        self.nodes: dict[Key, Node] = {}
        self._known = KnownObjects(layout, urls, stored)
        self.address_of, self.is_asked_for = self._known.address_of, self._known.is_asked_for
        # Each pointer, with the node that gave it, and the nodes that it has.
        self._pointers: dict[Place, tuple[Resource, Node | None]] = {}
        self._links: dict[Place, list[Node]] = {}
        self._children: dict[Node, list[Place]] = defaultdict(list)
        self._waiting: deque[Place] = deque()
        self._is_waiting: set[Place] = set()
        self._to_build: deque[Node] = deque()
        self._builds_of: Counter[Key] = Counter()
        self._branch_files: set[frozenset[str]] = set()
        self._own_builds: dict[frozenset[str], set[Key]] = defaultdict(set)
        self._repeats = 0
        # The links that wait for their build, by the files that they may read.
        self._expected: dict[frozenset[str], set[Node]] = defaultdict(set)
        # The folders that a tool keeps itself in, once it has built them.
        self._kept_folders: list[str] = []
        self._own: dict[str | None, str] = {
            self.side.tree.display(file): file for file in layout.own_pointer_files
        }
        # A pointer that leads to its own folder may patch the pointers beside it, so it goes first.
        ordered = sorted(resources, key=lambda resource: resource.origin.file not in self._own)
        self._add(self._in_own_namespaces(ordered), None)
        self.explore()
        # The links that are found whatever the edit is, as the gate finds them too.
        self.first_nodes = list(self.nodes.values())

    def texts(self, node: Node) -> list[str]:
        """Give the files that a link may read, with its variables filled in."""
        texts = filter(None, map(self.search.text, node.link.reach.files))
        return list(map(node.link.fill_in, texts) if node.link.fill_in else texts)

    def links_below(self, key: Key) -> list[Node]:
        places = self._children.get(self.nodes[key], ()) if key in self.nodes else ()
        return [node for place in places for node in self._links.get(place, ())]

    def links_of(self, cluster: str | None, pointer: Resource) -> list[Node]:
        return self._links.get((cluster, self.address_of(pointer)), [])

    def decides_on(self, file: str | None) -> bool:
        """Say whether a submitted file, given by its shown name, counts only if a link reads it."""
        return any(_is_in(file, folder) for folder in self._kept_folders)

    def expect(self, node: Node) -> None:
        """Announce a build, so that a plan which must pass a limit is refused early."""
        if node.link.reach.files and not node.is_started:
            self._expected[node.link.reach.files].add(node)

    def keep(self, old: Node) -> None:
        """Follow a pointer as the base has it, since the cluster does not get its edit."""
        place, parent = old.key[:2], self.nodes.get(old.parent.key) if old.parent else None
        if place in self._pointers:
            parent = self._pointers[place][1]
        elif parent:
            self._children[parent].append(place)
        self._pointers[place] = old.pointer, parent
        self._wait(place)

    def keep_object(
        self, place: Place, new: Resource | None, old: Resource | None, has_base: bool
    ) -> bool:
        """Answer lookups with the version that the cluster keeps. Say whether any asked for it."""
        old = old or self._known.stored(*place)
        askers = self._known.keep(place, new, old) if old or has_base else []
        for asker in askers:
            self._wait(asker)
        return bool(askers)

    def explore(self) -> None:
        """Make the links of every waiting pointer. Build the branches, and what searches need."""
        while True:
            if self._waiting:
                self._is_waiting.remove(place := self._waiting.popleft())
                self._follow(place)
            elif node := self._known.object_search.next():
                self.build(node)
            elif self._to_build:
                self.build(self._to_build.popleft())
            else:
                return

    def build(self, node: Node, run: Callable[[], Built] | None = None) -> None:
        """`run` gives the result of a build that was started in another thread."""
        if node.is_started or node.link.build is None or self.nodes.get(node.key) is not node:
            return
        node.is_started = True
        self._builds_of[node.key] += 1
        alike = self._expected.get(node.link.reach.files, set())
        alike.discard(node)
        try:
            with on_side(self.side.builds.side):
                self._check_limits(node)
                built = (run or node.link.build)()
                self._require_room(built, len(alike), node)
        except TooManyObjectsError:
            raise
        except InputError as error:
            node.error = error
            return
        node.built = built
        self._known.secrets |= built.secrets
        self._add(node.resources(), node)
        if node.is_own and node.follower.entry_markers:
            self._kept_folders += self._own_folders(self._own[node.pointer.origin.file])

    def _in_own_namespaces(self, resources: list[Resource]) -> Iterator[Resource]:
        """Put pointers without a namespace where the pointer of their own folder puts them.

        They would otherwise be followed twice: as submitted, and as that pointer gives them.
        """
        homes = [
            (folder, applier)
            for one in resources
            if one.origin.file in self._own and (follower := follower_of(one))
            if (applier := follower.own_folder_applier(one))
            for folder in self._own_folders(self._own[one.origin.file])
        ]
        for one in resources:
            is_open = homes and not one.namespace and follower_of(one)
            found = (applier for folder, applier in homes if _is_in(one.origin.file, folder))
            yield replace(one, applier=next(found, one.applier)) if is_open else one

    def _own_folders(self, file: str) -> Iterator[str]:
        tree, top = self.side.tree, self.layout.top
        for guess in self.search.guesses([file]):
            folder = tree.resolve(top, guess.pattern or ".")
            if guess.pattern and folder and is_within(file, folder):
                yield tree.display(folder)

    def _require_room(self, built: Built, times: int, node: Node) -> None:
        """Take the waiting links that read the same files to give as much as this one did."""
        builds = self.side.builds
        builds.require_room(times * len(built.resources), str(node.pointer.origin.file))
        pointers = sum(follower_of(resource) is not None for resource in built.resources)
        if len(self._pointers) + (times + 1) * pointers > (most := builds.limits.max_files):
            cause = f"more than {most:,} objects lead to further builds (TOPOPLAN_MAX_FILES)"
            raise TooManyObjectsError(cause, node.pointer.origin.file, node.pointer.origin.line)

    def _check_limits(self, node: Node) -> None:
        files, most = node.link.reach.files, self.side.builds.limits.max_files
        is_elsewhere = node.link.destination and self._known.baseline is not None
        if is_elsewhere and not self.side.builds.has_base:
            raise UnavailableError(
                "they go to another cluster than the one that is compared; add --base or --base-ref"
            )
        if node.depth > _DEEPEST:
            raise LimitError(f"objects lead to further objects more than {_DEEPEST} levels deep")
        if self._builds_of[node.key] > _MOST_REBUILDS:
            raise LimitError("a cycle: its build keeps changing the objects that it reads")
        if not (node.is_branch and files):
            return
        if sum(above.link.reach.files == files for above in node.ancestors()) >= _MOST_RECURSIONS:
            raise LimitError("a cycle: its files keep giving new objects that lead to those files")
        if node.is_own:  # These are built at once, so `expect` cannot foresee them.
            self._own_builds[files].add(node.key)
            if len(self._own_builds[files]) > _MOST_OWN_BUILDS:
                raise LimitError(
                    f"a cycle: over {_MOST_OWN_BUILDS} objects lead to their own folder"
                )
        self._repeats += files in self._branch_files
        self._branch_files.add(files)
        if self._repeats + len(self._expected.get(files, ())) > most // _REPEATED_SHARE:
            raise TooManyObjectsError(
                f"the same files give objects that lead to further builds "
                f"over {most // _REPEATED_SHARE:,} times (a tenth of TOPOPLAN_MAX_FILES)"
            )

    def _add(self, resources: Iterable[Resource], parent: Node | None) -> None:
        for resource in resources:
            place = parent.cluster if parent else None, self.address_of(resource)
            for asker in self._known.add(place, resource):
                self._wait(asker)
            if follower_of(resource):
                self._add_pointer(place, resource, parent)

    def _add_pointer(self, place: Place, pointer: Resource, parent: Node | None) -> None:
        """The first build to give a pointer counts. It outranks a submitted copy."""
        earlier, earlier_parent = self._pointers.get(place, (None, None))
        if earlier and (earlier_parent or not parent):
            return
        if earlier and parent and any(n.key[:2] == place for n in (parent, *parent.ancestors())):
            if not same(earlier.body, pointer.body):  # The pointer's own build has patched it.
                self._pointers[place] = pointer, None
                self._wait(place)
            return
        self._pointers[place] = pointer, parent
        if parent:
            self._children[parent].append(place)
        self._wait(place)

    def _wait(self, place: Place) -> None:
        if place not in self._is_waiting:
            self._is_waiting.add(place)
            self._waiting.append(place)

    def _follow(self, place: Place) -> None:
        if place not in self._pointers:
            return
        pointer, parent = self._pointers[place]
        file = pointer.origin.file
        if parent is None and file not in self._own and self.decides_on(file):
            return  # The folder's own build left the pointer out.
        follower = follower_of(pointer)
        assert follower
        earlier = {node.key: node for node in self._links.get(place, ())}
        self._links[place] = nodes = []
        for link in follower.load().follow(pointer, PointerView(self._known, place)):
            key, files = Key(*place, link.name), link.reach.files
            old = earlier.pop(key, None)
            if old and old.link.reach == link.reach and have_same_settings(old.link, link):
                old.pointer, old.link, old.parent = pointer, link, parent
                nodes.append(old)
                continue
            is_branch = link.gives_pointers or self.search.may_point(files)
            is_own = is_branch and parent is None and self._own.get(pointer.origin.file) in files
            node = Node(key, pointer, follower, link, parent, is_branch, is_own)
            if old:
                self._drop(old)
            self.nodes[key] = node
            nodes.append(node)
            self._known.object_search.add(node)
            if is_branch or (old and old.is_started):
                self._to_build.append(node)
                self.expect(node)
        for old in earlier.values():
            self._drop(old)
        for node in nodes:
            if node.is_own:
                self.build(node)

    def _drop(self, node: Node) -> None:
        """Forget a link that is out of date, and all that its objects led to."""
        del self.nodes[node.key]
        self._expected.get(node.link.reach.files, set()).discard(node)
        for place in self._children.pop(node, ()):
            del self._pointers[place]
            for child in self._links.pop(place, ()):
                self._drop(child)


def _is_in(file: str | None, folder: str) -> bool:
    """Compare shown names, which may be relative."""
    return bool(file and posixpath.relpath(file, folder).partition("/")[0] != "..")
