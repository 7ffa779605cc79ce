"""Answer what followers ask, and remember who asked, so that a later answer reaches them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from contextlib import suppress
from typing import TypeAlias, cast

from diffs.inputs.links.object_search import ObjectSearch
from diffs.inputs.links.repository_urls import RepositoryUrls
from diffs.inputs.registry import follower_of
from diffs.inputs.roots.layout import Layout
from diffs.load.renderer import Builds
from diffs.load.trees import Source
from diffs.model.baseline import Baseline
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.values import T, canonical, same

# An object's cluster and address. The cluster of the scope that a walk started from is None.
Place: TypeAlias = tuple[str | None, Address]
# A cluster, an API group and a kind.
_Kind: TypeAlias = tuple[str | None, str, str]


class KnownObjects:
    """The objects that one walk has met so far."""

    def __init__(self, layout: Layout, urls: RepositoryUrls, stored: Baseline | None) -> None:
        self.layout, self.urls, self.baseline = layout, urls, stored
        self.top = Source(layout.side.tree, layout.top)
        self.object_search = ObjectSearch(layout.search.text)
        self.secrets: set[str] = set()
        self._objects: dict[_Kind, dict[Address, Resource]] = defaultdict(dict)
        # The pointers that asked for an object, and for a kind, by the word that they gave.
        self._asked_for: dict[Place, dict[Place, None]] = defaultdict(dict)
        self._asked_for_all: dict[_Kind, dict[str, dict[Place, None]]] = defaultdict(dict)
        self._searched: set[Place] = set()
        # The objects whose edit is not applied.
        self._kept: set[Place] = set()
        self._listed: dict[_Kind, list[Resource]] = {}

    def namespace_of(self, resource: Resource) -> str:
        inherited = resource.applier and resource.applier.namespace
        return resource.namespace or inherited or self.layout.side.builds.options.namespace

    def address_of(self, resource: Resource) -> Address:
        if (follower := follower_of(resource)) and follower.is_cluster_scoped:
            return resource.address._replace(namespace=None)
        return resource.address._replace(namespace=self.namespace_of(resource))

    def add(self, place: Place, resource: Resource) -> Iterator[Place]:
        """Record an object, and yield the pointers whose answer that changes."""
        cluster, address = place
        kind = cluster, address.group, address.kind
        earlier = self._objects[kind].get(address)
        if place in self._kept or (earlier and same(earlier.body, resource.body)):
            return
        self._objects[kind][address] = resource
        self._listed.pop(kind, None)
        yield from self._asked_for.get(place, ())
        if by_word := self._asked_for_all.get(kind):
            text = canonical([resource.body, earlier and earlier.body]).decode()
            yield from (asker for word in by_word if word in text for asker in by_word[word])

    def is_asked_for(self, place: Place) -> bool:
        cluster, address = place
        kind = cluster, address.group, address.kind
        return place in self._asked_for or kind in self._asked_for_all

    def keep(self, place: Place, new: Resource | None, old: Resource | None) -> list[Place]:
        """Put an object's old version, or none, in place of the new one. List who asked for it."""
        cluster, address = place
        kind = cluster, address.group, address.kind
        known = self._objects[kind].get(address)
        # Another link may apply the object instead.
        if place in self._kept or not same(known and known.body, new and new.body):
            return []
        self._kept.add(place)
        self._objects[kind].pop(address, None)
        self._objects[kind] |= {address: old} if old else {}
        self._listed.pop(kind, None)
        by_word = self._asked_for_all.get(kind, {})
        return [*self._asked_for.get(place, ()), *(a for some in by_word.values() for a in some)]

    def find(self, asker: Place, address: Address, search: bool) -> Resource | None:
        cluster = asker[0]
        place, objects = (cluster, address), self._objects[cluster, address.group, address.kind]
        self._asked_for[place][asker] = None
        if search and address not in objects and place not in self._searched:
            self._searched.add(place)
            self.object_search.want(address.kind, address.name, lambda: address in objects)
        return objects.get(address) or self.stored(cluster, address)

    def find_all(self, asker: Place, group: str, kind: str, mentioning: str) -> list[Resource]:
        cluster = asker[0]
        by_word = self._asked_for_all[cluster, group, kind]
        if mentioning not in by_word:
            self.object_search.want(kind, mentioning, lambda: False)
        by_word.setdefault(mentioning, {})[asker] = None
        if (key := (cluster, group, kind)) not in self._listed:
            found: dict[Address, Resource] = {}
            if self.baseline is not None and cluster is None:
                with suppress(UnreadableError):
                    found = {one.address: one for one in self.baseline.of_kind(group, kind)}
            self._listed[key] = list((found | self._objects[key]).values())
        return self._listed[key]

    def stored(self, cluster: str | None, address: Address) -> Resource | None:
        with suppress(UnreadableError):
            if self.baseline is not None and cluster is None:
                return self.baseline.get(address)
        return None


class PointerView:
    """The Repository that a follower sees while it follows one pointer."""

    def __init__(self, known: KnownObjects, pointer: Place) -> None:
        self._known, self._pointer = known, pointer

    @property
    def builds(self) -> Builds:
        return self._known.layout.side.builds

    @property
    def top(self) -> Source:
        return self._known.top

    @property
    def other_top(self) -> Source | None:
        other = self._known.layout.other
        return Source(other.side.tree, other.top) if other else None

    @property
    def secrets(self) -> Set[str]:
        return self._known.secrets

    def is_at(self, url: str, paths: Iterable[str], own_url: str | None = None) -> bool:
        return self._known.urls.is_at(url, paths, own_url)

    def note_undecided(self, source: str, paths: Iterable[str], has_url: bool = True) -> None:
        self._known.urls.note_undecided(source, paths, has_url)

    def namespace_of(self, resource: Resource) -> str:
        return self._known.namespace_of(resource)

    def find(self, address: Address, search: bool = True) -> Resource | None:
        return self._known.find(self._pointer, address, search)

    def find_all(self, group: str, kind: str, mentioning: str = "") -> list[Resource]:
        return self._known.find_all(self._pointer, group, kind, mentioning)

    def stored(self, address: Address) -> Resource | None:
        return self._known.stored(self._pointer[0], address)

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        remembered = self._known.layout.remembered
        if key not in remembered:
            remembered[key] = make()
        return cast(T, remembered[key])
