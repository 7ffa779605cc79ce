"""A saved copy of part of a cluster, which remembers what it was not allowed to see."""

from collections.abc import Sequence
from functools import cached_property
from typing import Final, NamedTuple

from diffs.model.baseline import Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, as_list, as_map

_GROUP: Final = "topoplan"
_KIND: Final = "Unreadable"


class Gap(NamedTuple):
    """A refused `get` in a namespace, or a refused `list`. No group or namespace is ""."""

    verb: str
    group: str
    kind: str
    namespace: str = ""


def gaps_item(reasons: dict[Gap, str]) -> Object:
    """The item of a snapshot that records its gaps."""
    gaps = [gap._asdict() | {"reason": reason} for gap, reason in sorted(reasons.items())]
    return {"apiVersion": f"{_GROUP}/v1", "kind": _KIND, "metadata": {"name": "gaps"}, "gaps": gaps}


class Snapshot(Store):
    """A Baseline in which an object that is missing from a gap is unknown, not absent."""

    @cached_property
    def _gaps(self) -> dict[Gap, object]:
        return {
            Gap(*(str(entry.get(name) or "") for name in Gap._fields)): entry.get("reason")
            for item in super().of_kind(_GROUP, _KIND)
            for entry in map(as_map, as_list(item.body.get("gaps")))
        }

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        found = super().get(address)
        if found is None and self._gaps:
            self._check(Gap("get", address.group, address.kind, address.namespace or ""))
        return found

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        self._check(Gap("list", group, kind))
        return super().of_kind(group, kind)

    def _check(self, gap: Gap) -> None:
        if gap in self._gaps:
            raise UnreadableError(f"the snapshot could not read it: {self._gaps[gap]}")
