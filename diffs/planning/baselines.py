"""Derive baselines from other baselines, one object at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from diffs.model.baseline import Baseline, Store
from diffs.model.resource import Address, Resource
from diffs.model.values import Object


class Adopted:
    """Presents a base revision as the API server would have stored it."""

    def __init__(self, base: Store, adopt: Callable[[Resource], Object]) -> None:
        self._base = base
        self._adopted = cache(lambda resource: replace(resource, body=adopt(resource)))

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        written = self._base.get(address)
        return None if written is None else self._adopted(written)

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        return list(map(self._adopted, self._base.of_kind(group, kind)))


class Applied:
    """Presents a baseline after the apply. `result` gives None for an object that is absent."""

    def __init__(
        self,
        before: Baseline,
        submitted: Store,
        deleted: Sequence[Address],
        result: Callable[[Address], Resource | None],
    ) -> None:
        self._before = before
        self._submitted = submitted
        self._deleted = frozenset(deleted)
        self._result = cache(result)

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        if address in self._submitted:
            return self._result(address)
        return None if address in self._deleted else self._before.get(address, api_version)

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        found: dict[Address, Resource | None] = {
            stored.address: stored for stored in self._before.of_kind(group, kind, api_version)
        }
        for resource in self._submitted.of_kind(group, kind):
            found[resource.address] = self._result(resource.address)
        return [r for address, r in found.items() if r and address not in self._deleted]
