"""Works out what the submission edits, and which Compositions those edits affect."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Final

from diffs.expand.crossplane.api.dependencies import ANY_KIND
from diffs.expand.crossplane.api.labels import GROUP, composition_name
from diffs.expand.crossplane.api.validation import VALIDATORS
from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.catalog import CompositionCatalog, composed_kind
from diffs.expand.crossplane.controller.function_versions import FunctionVersions
from diffs.expand.crossplane.controller.observed import Observer, claim_of
from diffs.expand.world import GroupKind, World
from diffs.merge.problem import rejection
from diffs.model.baseline import Store
from diffs.model.errors import UnreadableError
from diffs.model.resource import Address, Resource

_SHARED_KINDS: Final = (
    (GROUP, "CompositeResourceDefinition"),
    (GROUP, "Composition"),
    (GROUP, "CompositionRevision"),
    (GROUP, "EnvironmentConfig"),
    ("pkg.crossplane.io", "Function"),
)


class Edits:
    """Holds both sides' catalogs. All the units of a plan share it, but only as a cache."""

    def __init__(self, world: World) -> None:
        self.world = world
        # With only a base revision, the stored resources must be derived from that revision.
        self.from_base = world.baseline_kind == "base"
        live = world.baseline_kind == "live"
        earlier = (world.before, world.base) if world.base else (world.before,)
        versions = FunctionVersions(world)
        self.edited_files = cache(versions.edited_files)
        self.before = CompositionCatalog(
            *earlier,
            complete=live,
            is_namespaced=world.is_namespaced,
            versions=versions,
            is_before=True,
        )
        # A cluster's own dry run has applied these rules already.
        self.rejections = {} if live else dict(_rejections(world))
        self.after = CompositionCatalog(
            Store(filter(None, map(world.before.get, self.rejections))),
            world.after,
            complete=live,
            deleted=world.deleted,
            is_edited=world.is_edited,
            is_namespaced=world.is_namespaced,
            versions=versions,
        )
        self.observer = Observer(world.before, lambda: self._submitted_composites == 1)
        self.may_affect = cache(self._may_affect)
        self.changes_kind = cache(self._changes_kind)
        self._claimed: dict[GroupKind, dict[Address | None, Address]] = {}

    @cached_property
    def edited(self) -> frozenset[Address]:
        """The XRDs, Compositions and other shared objects that are created, changed or deleted."""
        world = self.world
        submitted = (r.address for kind in _SHARED_KINDS for r in world.submitted.of_kind(*kind))
        deleted = (address for address in world.deleted if address[:2] in _SHARED_KINDS)
        return frozenset((*filter(world.is_edited, submitted), *deleted)).difference(
            self.rejections
        )

    @cached_property
    def affected_compositions(self) -> dict[GroupKind, dict[str, Resource]]:
        """The Compositions that are edited or may read an edit, by composite kind and name."""
        found: dict[GroupKind, dict[str, Resource]] = {}
        with suppress(UnreadableError):
            for content in self._contents():
                if content.address in self.edited or self.may_affect(content):
                    named = found.setdefault(composed_kind(content), {})
                    named.setdefault(composition_name(content), content)
        return found

    def _contents(self) -> Iterator[Resource]:
        for catalog in (self.after, self.before):
            yield from catalog.compositions.values()
        # A cluster keeps every revision. That is too much to list for each plan of plain objects.
        for catalog in (self.after, self.before) if self.edited or not self.before.complete else ():
            yield from catalog.of_kind(GROUP, "CompositionRevision")

    @cached_property
    def _readers(self) -> dict[Address | str, list[str]]:
        found: dict[Address | str, list[str]] = {}
        with suppress(UnreadableError):
            for name, composition in self.after.compositions.items():
                named, kinds = self.after.dependencies(composition)
                for wanted in named | kinds:
                    found.setdefault(wanted, []).append(name)
        return found

    def readers(self, address: Address) -> list[str]:
        """Returns the Compositions that may read this object, by name or by kind."""
        definition = self.after.definition(address.group, address.kind)
        # A claim shows its composite's status.
        wanted = address, address.kind, (definition and definition.claim_kind) or ""
        return sorted({name for key in wanted for name in self._readers.get(key, ())})

    @cached_property
    def _submitted_composites(self) -> int:
        return sum(bool(self.after.definition(r.group, r.kind)) for r in self.world.submitted)

    def claimed(self, definition: CompositeDefinition) -> dict[Address | None, Address]:
        """Returns the stored composites of a kind, keyed by the address of their claim."""
        kind = definition.group, definition.kind
        if kind not in self._claimed:
            stored = self.world.before.of_kind(*kind)
            self._claimed[kind] = {claim_of(resource): resource.address for resource in stored}
        return self._claimed[kind]

    def changes_composition(self, name: str) -> bool:
        return Address(GROUP, "Composition", None, name) in self.edited

    def is_cascade_deleted(self, address: Address) -> bool:
        """Tells whether a claim or composite is deleted along with its XRD or its namespace."""
        if not (deleted := self.after.deleted):
            return False
        definition = self.before.definition(address.group, address.kind)
        return definition is not None and (
            Address("", "Namespace", None, address.namespace or "") in deleted
            or (definition.xrd is not None and definition.xrd.address in deleted)
        )

    def _changes_kind(self, kind: str) -> bool:
        addresses = (*self.world.deleted, *self.world.submitted.by_address)
        return any(self.world.is_edited(a) for a in addresses if kind in (a.kind, ANY_KIND))

    def _may_affect(self, content: Resource | None) -> bool:
        """Tells whether a Composition may read an edited object.

        None stands for a Composition that was not found, which may use any EnvironmentConfig.
        """
        if content is None:
            return not self.before.complete and self.changes_kind("EnvironmentConfig")
        if self.edited_files(content):
            return True
        named, kinds = self.after.dependencies(content)
        return any(map(self.world.is_edited, named)) or any(map(self.changes_kind, sorted(kinds)))


def _rejections(world: World) -> Iterator[tuple[Address, str]]:
    """Yields the submitted XRDs and Compositions that Crossplane's own CRDs would reject."""
    for kind, validate in VALIDATORS.items():
        for resource in world.submitted.of_kind(GROUP, kind):
            change = world.change(resource.address)
            if change is None or change.fidelity == "unknown":
                continue
            if change.after and change.action != "rejected":
                problems = validate(change.after, change.before)
                if message := rejection(resource.address, problems):
                    yield resource.address, message
