"""Holds a build's objects in order, with indexes that keep the build's time linear."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.identity import Id, current_id, previous_ids
from diffs.kustomize.resources.nodes import Map
from diffs.kustomize.resources.places import StepError
from diffs.kustomize.resources.schema import Schema
from diffs.model.errors import place
from diffs.model.resource import Resource


def nodes_of(resource: Resource) -> Map:
    """Return an object's body, which is a tree of nodes until the build ends."""
    assert isinstance(resource.body, Map)
    return resource.body


class Collection:
    """The objects of a build. Index entries are never removed, so each look-up checks its hits."""

    def __init__(self, schema: Schema, budget: BuildBudget) -> None:
        self.schema = schema
        self.budget = budget
        self._positions: dict[Resource, int] = {}
        self._ids: dict[Resource, Id] = {}
        self._counter = count()
        self._index: dict[Id | str, set[Resource]] = {}
        self._holders: dict[Id, dict[Resource, None]] = {}
        self._unindexed: set[Resource] = set()
        self._unchecked: dict[Resource, None] = {}

    def __iter__(self) -> Iterator[Resource]:
        self.budget.spend(len(self._positions))
        return iter(list(self._positions))

    def id(self, resource: Resource) -> Id:
        return self._ids[resource]

    def ids(self, resource: Resource) -> list[Id]:
        """List an object's ids, from the original to the current."""
        return [*previous_ids(nodes_of(resource)), self._ids[resource]]

    def add(self, resources: Iterable[Resource]) -> None:
        for resource in resources:
            self._positions[resource] = next(self._counter)
            self._rename(resource, current_id(nodes_of(resource), self.schema))
            self._check_unique(resource)

    def remove(self, resource: Resource) -> None:
        del self._positions[resource]

    def edit(self, resources: Iterable[Resource], change: Callable[[Map], object]) -> None:
        """Run `change` on each body and index it again. Any edit may rename, so all use this."""
        for resource in resources:
            before = self.id(resource)
            try:
                change(nodes_of(resource))
            except StepError as error:
                raise StepError(f"{before}: {error}") from None
            after = current_id(nodes_of(resource), self.schema)
            if after != before:
                self._rename(resource, after)
                self._unchecked[resource] = None
            if not resource.body:
                self.remove(resource)

    def check_unique(self) -> None:
        for resource in self._unchecked:
            if resource in self._positions:
                self._check_unique(resource)
        self._unchecked.clear()

    def with_id(self, wanted: Id) -> list[Resource]:
        """List the objects that have this id, or had it earlier in the build."""
        return [found for found in self._look_up(wanted) if wanted in self.ids(found)]

    def maybe_named(self, name: str) -> Iterable[Resource]:
        """List a superset of the objects that have or had this name. An empty name lists all."""
        return self._look_up(name) if name else self

    def _rename(self, resource: Resource, to: Id) -> None:
        self._ids[resource] = to
        self._holders.setdefault(to, {})[resource] = None
        self._unindexed.add(resource)

    def _look_up(self, key: Id | str) -> list[Resource]:
        while self._unindexed:
            resource = self._unindexed.pop()
            for known in self.ids(resource):
                self._index.setdefault(known, set()).add(resource)
                self._index.setdefault(known.name, set()).add(resource)
        found = [resource for resource in self._index.get(key, ()) if resource in self._positions]
        self.budget.spend(len(found))
        return sorted(found, key=self._positions.__getitem__)

    def _check_unique(self, resource: Resource) -> None:
        wanted = self.id(resource)
        holders = self._holders[wanted]
        self.budget.spend(len(holders))
        for other in holders:
            if other is not resource and other in self._positions and self.id(other) == wanted:
                first, second = (place(r.origin.file, r.origin.line) for r in (other, resource))
                raise StepError(f"{wanted} is defined twice, in {first} and {second}")
