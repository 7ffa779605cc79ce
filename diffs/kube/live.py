"""Use a live cluster as the baseline of one plan."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Final

from diffs.kube.connection import CONCURRENCY, Connection
from diffs.kube.deletion import DeletionDryRun
from diffs.kube.discovery import Endpoint
from diffs.kube.dry_run import ServerDryRun
from diffs.kube.once import Once
from diffs.kube.reader import Reader
from diffs.kube.upload import CRD
from diffs.load.capabilities import Capabilities
from diffs.merge.builtin import table
from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Store
from diffs.model.errors import UnreadableError
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import Object

# A list pays when it saves this many requests, and holds at most so many objects for each.
_WORTH_LISTING: Final = 8
_LISTED_PER_WANTED: Final = 10


class LiveCluster:
    """Each object is read once, so every part of a plan sees the same state. It cannot write."""

    concurrency: int = CONCURRENCY

    def __init__(self, connection: Connection) -> None:
        self.context_namespace = connection.namespace
        self._reader = Reader(connection)
        self._discovery = self._reader.discovery
        self._objects: Once[tuple[Endpoint, Address], Resource | None] = Once()
        self._lists: Once[Endpoint, dict[Address, Resource]] = Once()
        self._namespaces: Once[tuple[Endpoint, str], list[Resource]] = Once()

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        endpoint = self._discovery.find(address.group, address.kind, api_version)
        if endpoint is None:
            return None
        if not endpoint.namespaced:
            address = address._replace(namespace=None)
        return self._objects.get((endpoint, address), lambda: self._fetch(endpoint, address))

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        endpoint = self._discovery.find(group, kind, api_version)
        if endpoint is None:
            return ()
        return list(self._lists.get(endpoint, lambda: self._list(endpoint, None)).values())

    def in_namespace(self, group: str, kind: str, namespace: str | None) -> Sequence[Resource]:
        """List a kind in one namespace, which takes fewer rights and less time than `of_kind`."""
        endpoint = self._discovery.find(group, kind)
        if endpoint is None or namespace is None or not endpoint.namespaced:
            return self.of_kind(group, kind)
        place = endpoint, namespace
        return self._namespaces.get(place, lambda: list(self._list(*place).values()))

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        with suppress(UnreadableError):
            if endpoint := self._discovery.find(group, kind):
                return endpoint.namespaced
        return None

    def capabilities(self) -> Capabilities:
        discovery = self._discovery
        versions = [version for group in discovery.groups().values() for version in group]
        with ThreadPoolExecutor(self.concurrency) as pool:
            served = tuple(name for names in pool.map(discovery.served, versions) for name in names)
        return Capabilities(discovery.version() or table.kubernetes_version(), served, True)

    def definition(self, group: str, kind: str) -> Object | None:
        """Fetch a kind's CRD. Return None for a built-in kind, or if the CRD may not be read."""
        with suppress(UnreadableError):
            is_custom = "." in group and f"{group}/{kind}" not in table.kinds()
            if is_custom and (endpoint := self._discovery.find(group, kind)):
                found = self.get(Address(*CRD, None, f"{endpoint.plural}.{group}"))
                return found.body if found else None
        return None

    def helpers(self, fallback: PatchHelperFactory, submitted: Store) -> PatchHelperFactory:
        return ServerDryRun(self._reader, self, fallback, submitted)

    def deletions(
        self, deleted: Store, is_edited: Callable[[Address], bool], submitted: Store
    ) -> Callable[[Object], Outcome] | None:
        return DeletionDryRun(self._reader, deleted, is_edited, submitted)

    def prefetch(self, resources: Iterable[Resource]) -> None:
        """Read many objects in few requests. What cannot be read raises later, from `get`."""
        wanted: dict[Endpoint, list[Address]] = defaultdict(list)
        for resource in resources:
            with suppress(UnreadableError):
                endpoint = self._discovery.find(resource.group, resource.kind, resource.api_version)
                if endpoint and endpoint.can_hold(resource.address):
                    scope = resource.namespace if endpoint.namespaced else None
                    wanted[endpoint].append(resource.address._replace(namespace=scope))
        with ThreadPoolExecutor(self.concurrency) as pool:
            list(pool.map(self._prefetch_kind, wanted.items()))
            keys = ((kind, address) for kind, addresses in wanted.items() for address in addresses)
            list(pool.map(self._prefetch_one, (k for k in keys if k not in self._objects.values)))

    def _prefetch_kind(self, wanted: tuple[Endpoint, list[Address]]) -> None:
        endpoint, addresses = wanted
        by_namespace: dict[str | None, list[Address]] = defaultdict(list)
        for address in addresses:
            by_namespace[address.namespace].append(address)
        if len(by_namespace) >= _WORTH_LISTING and self._sweep(endpoint, None, addresses):
            return
        for namespace, neighbours in by_namespace.items():
            if len(neighbours) >= _WORTH_LISTING:
                self._sweep(endpoint, namespace, neighbours)

    def _sweep(self, endpoint: Endpoint, namespace: str | None, addresses: list[Address]) -> bool:
        try:
            items = self._reader.list(endpoint, namespace, _LISTED_PER_WANTED * len(addresses))
        except UnreadableError:
            return False  # The right to `get` may still be there.
        if items is None:
            return False
        found = {Address.of(item): Resource(item) for item in items}
        for address in addresses:
            self._objects.values.setdefault((endpoint, address), found.get(address))
        if namespace:
            self._namespaces.values.setdefault((endpoint, namespace), list(found.values()))
        return True

    def _prefetch_one(self, key: tuple[Endpoint, Address]) -> None:
        with suppress(UnreadableError):
            self._objects.get(key, lambda: self._fetch(*key))

    def _fetch(self, endpoint: Endpoint, address: Address) -> Resource | None:
        if endpoint in self._lists.values:
            return self._lists.values[endpoint].get(address)
        body = self._reader.fetch(endpoint, address)
        return None if body is None else Resource(body)

    def _list(self, endpoint: Endpoint, namespace: str | None) -> dict[Address, Resource]:
        listed = {}
        for resource in map(Resource, self._reader.list(endpoint, namespace) or ()):
            seen = self._objects.values.setdefault((endpoint, resource.address), resource)
            if seen is not None:
                listed[resource.address] = seen
        return listed
