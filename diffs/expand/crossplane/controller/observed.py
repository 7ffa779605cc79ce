"""Finds a composite's existing composed resources in a snapshot or a cluster."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from diffs.expand.crossplane.api import labels
from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.values.secrets import secret_paths
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import is_unknown
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource, group_of
from diffs.model.values import Json, Object, as_list, as_map, dig

_READS_BEFORE_LISTING = 30


@dataclass
class Observation:
    # By composition resource name.
    resources: dict[str, Traced] = field(default_factory=dict)
    # The entries of resourceRefs that the baseline lacks.
    missing: list[Address] = field(default_factory=list)
    # Why some resources could not be read.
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
    def __init__(self, baseline: Baseline, is_alone: Callable[[], bool]) -> None:
        """`is_alone` tells whether exactly one claim or composite is submitted."""
        self._baseline, self._is_alone = baseline, is_alone
        self._reads: Counter[tuple[str, str]] = Counter()

    def composite_name(self, claim: Address, definition: CompositeDefinition) -> str | None:
        """Finds the name of a claim's composite from the labels of its composed resources.

        A snapshot may hold those resources and lack the composite itself.
        """
        for name, owner in self._by_claim.get((claim.namespace, claim.name), ()):
            if dig(owner, "kind") in (None, definition.kind):
                return name
        return None

    def with_known_uid(self, composite: Composite) -> Composite:
        """Gives a composite that has no uid the uid from its resources' owner references."""
        lacks_uid = is_unknown(composite.metadata["uid"])
        for resource in self._owned_by(composite) if lacks_uid else ():
            owner = controller_of(resource.body) or {}
            if isinstance(owner.get("uid"), str) and is_reference_to(owner, composite):
                metadata = composite.metadata | {"uid": owner["uid"]}
                return composite.with_body(composite.xr.body | {"metadata": metadata})
        return composite

    def observe(self, composite: Composite) -> Observation:
        observation = Observation()
        for index, resource in self._candidates(composite, observation):
            owner = controller_of(resource.body)
            if owner is None or is_reference_to(owner, composite):
                key = resource.annotations.get(labels.RESOURCE_NAME) or labels.positional_key(index)
                traced = observation.resources[str(key)] = Traced(resource.body)
                traced.search_when_needed(partial(secret_paths, resource.body))
        return observation

    def _candidates(
        self, composite: Composite, observation: Observation
    ) -> Iterator[tuple[int, Resource]]:
        references = as_list(composite.setting("resourceRefs"))
        if not references:
            yield from enumerate(self._owned_by(composite))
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
        # One list request lets a cluster answer all later reads. Built-in kinds are not listed,
        # since they have too many unrelated objects.
        is_custom = "." in address.group and not address.group.endswith(".k8s.io")
        if is_custom and self._reads[version, address.kind] == _READS_BEFORE_LISTING:
            with suppress(UnreadableError):
                self._baseline.of_kind(address.group, address.kind, version)
        return self._baseline.get(address, version)

    def _owned_by(self, composite: Composite) -> Iterable[Resource]:
        """Finds resources by owner or label, for a composite from Git that has no resourceRefs."""
        address = composite.address
        found = self._by_owner.get(address.name, [])
        # Files written for `crossplane render` name no owner, since it renders a single composite.
        if None in self._by_owner and not composite.lineage.depth and self._is_alone():
            found = [*found, *self._by_owner[None]]
        return (
            resource
            for resource in found
            if resource.address != address and address.namespace in (None, resource.namespace)
        )

    @cached_property
    def _by_owner(self) -> dict[str | None, list[Resource]]:
        index: dict[str | None, list[Resource]] = {}
        for resource in self._baseline if isinstance(self._baseline, Store) else ():
            if labels.RESOURCE_NAME in resource.annotations:
                label = resource.labels.get(labels.COMPOSITE)
                owner = dig(controller_of(resource.body), "name") or label
                index.setdefault(str(owner) if owner else None, []).append(resource)
        return index

    @cached_property
    def _by_claim(self) -> dict[tuple[str | None, str], list[tuple[str, Json]]]:
        """Maps each claim to the names of its composites, each with any owner reference."""
        index: dict[tuple[str | None, str], list[tuple[str, Json]]] = {}
        for name, (resource, *_) in self._by_owner.items():
            own = resource.labels
            if name is not None and own.get(labels.COMPOSITE) == name:
                claim = str(own.get(labels.CLAIM_NAMESPACE)), str(own.get(labels.CLAIM_NAME))
                index.setdefault(claim, []).append((name, controller_of(resource.body)))
        return index


def address_in(reference: Json, namespace: str | None) -> Address | None:
    """Returns the address in an object reference. `namespace` overrides the reference's own."""
    api_version, kind, name = (dig(reference, key) for key in ("apiVersion", "kind", "name"))
    if not all(isinstance(part, str) and part for part in (api_version, kind, name)):
        return None
    namespace = namespace or str(reference.get("namespace") or "") or None
    return Address(group_of(api_version), kind, namespace, name)
