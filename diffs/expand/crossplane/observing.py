"""The composed resources that a composite has now, in a snapshot or a cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from diffs.expand.crossplane import labels
from diffs.expand.crossplane.composite import Composite
from diffs.expand.crossplane.secrecy import secret_paths
from diffs.expand.crossplane.traced import Traced
from diffs.gotemplate.unknown import is_unknown
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource, group_of
from diffs.model.values import Json, Object, as_list, as_map, dig

_WORTH_LISTING = 30


@dataclass
class Observation:
    # By composition resource name.
    resources: dict[str, Traced] = field(default_factory=dict)
    # What the composite refers to and the baseline lacks.
    missing: list[Address] = field(default_factory=list)
    # Why some of them could not be read.
    unreadable: UnreadableError | None = None


def controller_of(body: Object) -> Object | None:
    owners = map(as_map, as_list(dig(body, "metadata", "ownerReferences")))
    return next((owner for owner in owners if owner.get("controller") is True), None)


def claim_of(composite: Resource) -> Address | None:
    return address_in(dig(composite.body, "spec", "claimRef"), None)


def is_reference_to(owner: Object, composite: Composite) -> bool:
    uid = composite.metadata["uid"]
    if owner.get("uid") and not is_unknown(uid) and not is_unknown(owner["uid"]):
        return bool(owner["uid"] == uid)
    return (owner.get("kind"), owner.get("name")) == (
        composite.address.kind,
        composite.address.name,
    )


class Observer:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._reads: Counter[tuple[str, str]] = Counter()
        self._by_owner: dict[str, list[Resource]] | None = None

    def observe(self, composite: Composite) -> Observation:
        observation = Observation()
        for index, resource in self._candidates(composite, observation):
            owner = controller_of(resource.body)
            if owner is None or is_reference_to(owner, composite):
                key = resource.annotations.get(labels.RESOURCE_NAME) or labels.positional_key(index)
                traced = Traced(resource.body, sensitive=secret_paths(resource.body))
                observation.resources[str(key)] = traced
        return observation

    def _candidates(
        self, composite: Composite, observation: Observation
    ) -> Iterator[tuple[int, Resource]]:
        references = as_list(composite.setting("resourceRefs"))
        if not references:
            yield from enumerate(self._pointing_at(composite))
        for index, reference in enumerate(references):
            if address := address_in(reference, composite.address.namespace):
                try:
                    found = self._get(address, reference["apiVersion"])
                except UnreadableError as error:
                    observation.unreadable = observation.unreadable or error
                    continue
                if found:
                    yield index, found
                else:
                    observation.missing.append(address)

    def _get(self, address: Address, version: str) -> Resource | None:
        self._reads[version, address.kind] += 1
        # A cluster answers later reads from one list. Built-in kinds have too many other objects.
        is_custom = "." in address.group and not address.group.endswith(".k8s.io")
        if is_custom and self._reads[version, address.kind] == _WORTH_LISTING:
            with suppress(UnreadableError):
                self._baseline.of_kind(address.group, address.kind, version)
        return self._baseline.get(address, version)

    def _pointing_at(self, composite: Composite) -> Iterable[Resource]:
        """A composite from Git has no resourceRefs, but a snapshot's objects may still name it."""
        if self._by_owner is None:
            self._by_owner = _by_owner(self._baseline if isinstance(self._baseline, Store) else ())
        address = composite.address
        return (
            resource
            for resource in self._by_owner.get(address.name, ())
            if resource.address != address and address.namespace in (None, resource.namespace)
        )


def _by_owner(resources: Iterable[Resource]) -> dict[str, list[Resource]]:
    index: dict[str, list[Resource]] = {}
    for resource in resources:
        if labels.RESOURCE_NAME in resource.annotations:
            owner = dig(controller_of(resource.body), "name") or resource.labels.get(
                labels.COMPOSITE
            )
            index.setdefault(str(owner), []).append(resource)
    return index


def address_in(reference: Json, namespace: str | None) -> Address | None:
    """What an object reference names. A given `namespace` overrides its own."""
    api_version, kind, name = (dig(reference, key) for key in ("apiVersion", "kind", "name"))
    if not all(isinstance(part, str) and part for part in (api_version, kind, name)):
        return None
    namespace = namespace or str(reference.get("namespace") or "") or None
    return Address(group_of(api_version), kind, namespace, name)
