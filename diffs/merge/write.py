"""Describe one write to the API server, for defaulting and validation."""

from contextlib import suppress
from dataclasses import dataclass, field

from diffs.merge.openapi import ValidationBudget
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import UnreadableError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.outcome import Notice
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, dig


@dataclass(frozen=True, slots=True)
class AdmissionContext:
    """What the writes of one plan share. Submitted classes and namespaces are written first."""

    stored: Baseline | None = None
    submitted: Store = field(default_factory=Store)
    budget: ValidationBudget = field(default_factory=ValidationBudget)

    def of_kind(self, group: str, kind: str) -> list[Resource]:
        """The objects that are known to exist, the newest last. There may be more."""
        found: dict[Address, Resource] = {}
        with suppress(UnreadableError):
            stored = self.stored.of_kind(group, kind) if self.stored is not None else ()
            by_age = sorted(stored, key=lambda r: str(r.metadata.get("creationTimestamp")))
            found = {resource.address: resource for resource in by_age}
        for resource in self.submitted.of_kind(group, kind):
            earlier = found.get(resource.address)
            found[resource.address] = _laid_over(earlier, resource) if earlier else resource
        return list(found.values())

    def namespace(self, name: str) -> Resource | None:
        """A live cluster is not asked, since few roles may read Namespaces."""
        address = Address("", "Namespace", None, name)
        stored = self.stored.by_address.get(address) if isinstance(self.stored, Store) else None
        return self.submitted.get(address) or stored


def _laid_over(stored: Resource, submitted: Resource) -> Resource:
    """A base is replaced. A server's object may hold others' fields, which are taken to stay."""
    if not is_from_server(stored.body):
        return submitted
    return Resource(apply_merge_patch(stored.body, submitted.body))


@dataclass(frozen=True, slots=True)
class Write:
    """`new` is ours to change. `old` is None for a creation."""

    new: Object
    old: Object | None
    admission: AdmissionContext
    check_immutability: bool = True
    notices: list[Notice] = field(default_factory=list)

    def cannot_tell(self, message: str) -> None:
        self.notices.append(Notice("warning", "not-checked", message))


def is_from_server(body: Object) -> bool:
    """False for a base revision or a hand-written snapshot, which lack what a server allocates."""
    return bool(dig(body, "metadata", "uid"))
