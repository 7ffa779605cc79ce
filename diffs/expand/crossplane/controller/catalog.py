"""Looks up XRDs, Compositions and other objects on one side of a plan."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from diffs.expand.crossplane.api.dependencies import (
    ANY_KIND,
    Dependencies,
    dependencies_of,
    function_address,
    kinds_requested_in,
)
from diffs.expand.crossplane.api.labels import GROUP, composition_name
from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.function_versions import FunctionVersions
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.world import GroupKind
from diffs.load.function_code import FunctionCode
from diffs.model.baseline import Baseline
from diffs.model.endpoints import Endpoint
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource, group_of
from diffs.model.values import Json, as_list, dig

if TYPE_CHECKING:
    from diffs.expand.crossplane.functions.pipeline import Pipeline


def composed_kind(composition: Resource) -> GroupKind:
    reference = dig(composition.body, "spec", "compositeTypeRef")
    return group_of(str(dig(reference, "apiVersion"))), str(dig(reference, "kind"))


class CompositionCatalog:
    """Reads through layers of objects. If two layers have an object, the first layer wins."""

    def __init__(
        self,
        *layers: Baseline,
        complete: bool = False,
        deleted: Iterable[Address] = (),
        is_edited: Callable[[Address], bool] = lambda _: False,
        is_namespaced: Callable[[str, str], bool | None] = lambda group, kind: None,
        versions: FunctionVersions | None = None,
        is_before: bool = False,
    ) -> None:
        self._versions, self._is_before = versions, is_before
        self._layers = layers
        # True if an object that is not found certainly does not exist.
        self.complete = complete
        self.deleted = frozenset(deleted)
        self.is_edited = is_edited
        self.is_namespaced = is_namespaced
        self.dependencies = cache(self._dependencies)
        # Keyed by object, not by address: a pinned composite runs the old Composition on the new
        # side too.
        self._pipelines: dict[Resource, Pipeline | CompositionError] = {}

    def get(self, address: Address, api_version: str | None = None) -> Resource | None:
        found = (layer.get(address, api_version) for layer in self._layers)
        return next(filter(None, found), None)

    def of_kind(self, group: str, kind: str, api_version: str | None = None) -> Sequence[Resource]:
        layers = (layer.of_kind(group, kind, api_version) for layer in reversed(self._layers))
        merged = {resource.address: resource for layer in layers for resource in layer}
        return sorted(merged.values(), key=lambda resource: str(resource.address))

    def definitions(self) -> Iterable[CompositeDefinition]:
        return (found for (_, kind), found in self._by_kind.items() if kind == found.kind)

    def definition(self, group: str, kind: str) -> CompositeDefinition | None:
        """Returns the definition of a composite kind or a claim kind."""
        return self._by_kind.get((group, kind))

    def has_composition_for(self, definition: CompositeDefinition) -> bool:
        return (definition.group, definition.kind) in map(composed_kind, self.compositions.values())

    @cached_property
    def compositions(self) -> dict[str, Resource]:
        return {resource.name: resource for resource in self.of_kind(GROUP, "Composition")}

    @cached_property
    def _by_kind(self) -> dict[GroupKind, CompositeDefinition]:
        found: dict[GroupKind, CompositeDefinition] = {}
        # A user who may not list these kinds can still plan other objects. Their composites are
        # then reported as unknown.
        with suppress(UnreadableError):
            for xrd in self.of_kind(GROUP, "CompositeResourceDefinition"):
                definition = CompositeDefinition.of(xrd)
                for kind in filter(None, (definition.kind, definition.claim_kind)):
                    found[definition.group, kind] = definition
        with suppress(UnreadableError):
            for key in map(composed_kind, self.compositions.values()):
                found.setdefault(key, CompositeDefinition(*key))
        return found

    def pipeline(self, composition: Resource) -> "Pipeline":
        # Imported here because every plan with a custom resource loads this module, and most run no
        # function.
        from diffs.expand.crossplane.functions.pipeline import Pipeline

        if composition not in self._pipelines:
            try:
                self._require_dependencies(composition)
                self._pipelines[composition] = Pipeline(composition, self)
            except CompositionError as error:
                self._pipelines[composition] = error
        pipeline = self._pipelines[composition]
        if isinstance(pipeline, CompositionError):
            raise CompositionError(pipeline.message, pipeline.where)
        return pipeline

    def require_kept(self, address: Address) -> None:
        if address in self.deleted:
            message = f'it uses {address.kind} "{address.name}", which this plan deletes'
            raise CompositionError(message)

    def _require_dependencies(self, composition: Resource) -> None:
        for address in sorted(self.dependencies(composition).named, key=str):
            if address.kind != "EnvironmentConfig":  # An EnvironmentConfig may be optional.
                self.require_kept(address)

    def _dependencies(self, composition: Resource) -> Dependencies:
        named, kinds = dependencies_of(composition)
        name = composition_name(composition)
        for step in as_list(dig(composition.body, "spec", "pipeline")):
            if self._versions and self._versions.endpoint_of(name, step, is_before=False):
                kinds |= {ANY_KIND}
            elif code := self.code_of(name, step):
                kinds |= kinds_requested_in(code.files.values())
        return Dependencies(named, kinds)

    def code_of(self, composition: str, step: Json) -> FunctionCode | None:
        return (
            self._versions.code_of(composition, step, self._is_before) if self._versions else None
        )

    def endpoint_of(self, composition: str, step: Json) -> Endpoint | None:
        return (
            self._versions.endpoint_of(composition, step, self._is_before)
            if self._versions
            else None
        )

    def package_of(self, function: str) -> str | None:
        with suppress(UnreadableError):
            if found := self.get(function_address(function)):
                return str(dig(found.body, "spec", "package") or "") or None
        return None
