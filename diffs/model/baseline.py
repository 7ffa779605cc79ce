"""Define the baseline: the stored objects that a plan is compared with."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Protocol, Self, TypeAlias

from diffs.model.resource import Address, Resource

BaselineKind: TypeAlias = Literal["none", "base", "snapshot", "live"]


class Baseline(Protocol):
    """Objects as they are stored now. Both methods raise UnreadableError where they cannot tell.

    `api_version` is a wish: a cluster converts to it, files are returned as they were written.
    """

    def get(self, address: Address, api_version: str | None = None) -> Resource | None: ...

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        """Every object of a kind, in all namespaces."""


class Store:
    """Resources in memory, in the order given, indexed by address and by kind."""

    def __init__(self, resources: Iterable[Resource] = ()) -> None:
        self._index({resource.address: resource for resource in resources})

    @classmethod
    def of(cls, by_address: dict[Address, Resource]) -> Self:
        store = cls()
        store._index(by_address)
        return store

    def _index(self, by_address: dict[Address, Resource]) -> None:
        self.by_address = by_address
        self._by_kind: dict[tuple[str, str], list[Resource]] = {}
        for address, resource in by_address.items():
            self._by_kind.setdefault((address.group, address.kind), []).append(resource)

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        return self.by_address.get(address)

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        return self._by_kind.get((group, kind), ())

    def kinds(self) -> list[tuple[str, str]]:
        """The (group, kind) pairs present."""
        return list(self._by_kind)

    def __contains__(self, address: Address) -> bool:
        return address in self.by_address

    def __iter__(self) -> Iterator[Resource]:
        return iter(self.by_address.values())

    def __len__(self) -> int:
        return len(self.by_address)
