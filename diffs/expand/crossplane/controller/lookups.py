"""Answers a function's requests for other objects, and records which objects were read."""

from collections.abc import Sequence

from diffs.expand.crossplane.controller.catalog import CompositionCatalog
from diffs.expand.crossplane.functions.run import ResourceSelector
from diffs.expand.crossplane.values.secrets import secret_paths, secret_values
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER, is_unknown, tagged
from diffs.model.errors import UnreadableError
from diffs.model.paths import Path, describe
from diffs.model.provenance import Cause
from diffs.model.resource import Address, Resource, group_of
from diffs.model.values import Json, Object, as_map, dig


def has_labels(resource: Resource, labels: Json) -> bool:
    return all(resource.labels.get(key) == value for key, value in as_map(labels).items())


class CatalogLookup:
    def __init__(self, catalog: CompositionCatalog) -> None:
        self._catalog = catalog
        self.used: set[Address] = set()
        self.secrets: set[str] = set()

    @property
    def complete(self) -> bool:
        return self._catalog.complete

    def find(self, selector: ResourceSelector) -> Sequence[Traced]:
        group, kind = group_of(selector.api_version), selector.kind
        if selector.name is None:
            found = [
                candidate
                for candidate in self._catalog.of_kind(group, kind, selector.api_version)
                if has_labels(candidate, selector.labels)
                and (not selector.namespace or candidate.namespace in (None, selector.namespace))
            ]
        else:
            named = self._named(selector, selector.name)
            found = [named] if named else []
        return [self._traced(resource) for resource in found]

    def _named(self, selector: ResourceSelector, name: str) -> Resource | None:
        kind, version = (group_of(selector.api_version), selector.kind), selector.api_version
        namespaced = self._catalog.is_namespaced(*kind)
        namespace = None if namespaced is False else selector.namespace
        found = self._catalog.get(Address(*kind, namespace, name), version)
        if found or namespace or namespaced is not None or self.complete:
            return found
        # Without a CRD, the planner gave the object a namespace. This request shows that its kind
        # has none.
        return next((r for r in self._catalog.of_kind(*kind, version) if r.name == name), None)

    def is_deleted(self, selector: ResourceSelector) -> bool:
        kind, deleted = (group_of(selector.api_version), selector.kind), self._catalog.deleted
        if selector.name is None:
            return any(address[:2] == kind for address in deleted)
        if selector.namespace and self._catalog.is_namespaced(*kind) is not False:
            return Address(*kind, selector.namespace, selector.name) in deleted
        return any(address[:2] == kind and address.name == selector.name for address in deleted)

    def credentials(self, secret: Address) -> str:
        self.used.add(secret)
        return tagged("credentials", secret, self._catalog.is_edited(secret))

    def _traced(self, resource: Resource) -> Traced:
        name = f"{resource.kind}/{resource.name}"

        def why(path: Path) -> list[Cause]:
            places = resource.explain(path) or [Cause()]
            return [Cause(at.file, at.line, source=f"{name} {describe(path)}") for at in places]

        traced = Traced(resource.body, why, secret_paths(resource.body))
        self.used.add(resource.address)
        self.secrets.update(secret_values(traced))
        return traced

    def connection_details(self, resource: Object) -> Json:
        reference = as_map(dig(resource, "spec", "writeConnectionSecretToRef"))
        name = reference.get("name")
        namespace = reference.get("namespace") or dig(resource, "metadata", "namespace")
        if not isinstance(name, str):
            return {}
        unknown = tagged("connection details", namespace, name)
        if MARKER in name or not isinstance(namespace, str) or is_unknown(resource.get("status")):
            return unknown
        try:
            secret = self._catalog.get(Address("", "Secret", namespace, name))
        except UnreadableError:
            return unknown
        if secret is None:
            return {} if self.complete else unknown
        return as_map(self._traced(secret).body.get("data"))
