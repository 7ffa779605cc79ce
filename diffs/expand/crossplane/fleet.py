"""What every unit of one plan shares: both sides' catalogs, and what the submission edits."""

from functools import cached_property
from typing import Final

import orjson

from diffs.expand.crossplane.catalog import Catalog, Kind
from diffs.expand.crossplane.definition import Definition
from diffs.expand.crossplane.labels import GROUP
from diffs.expand.crossplane.observing import Observer, claim_of
from diffs.expand.world import World
from diffs.model.resource import Address, Resource

_SHARED_KINDS: Final = (
    (GROUP, "CompositeResourceDefinition"),
    (GROUP, "Composition"),
    (GROUP, "CompositionRevision"),
    (GROUP, "EnvironmentConfig"),
    ("pkg.crossplane.io", "Function"),
)


class Fleet:
    def __init__(self, world: World) -> None:
        self.world = world
        # With only a base revision, what is stored has to be worked out from it.
        self.from_base = world.baseline_kind == "base"
        live = world.baseline_kind == "live"
        earlier = (world.before, world.base) if world.base else (world.before,)
        self.before = Catalog(*earlier, complete=live)
        self.after = Catalog(world.after, complete=live, deleted=world.deleted)
        self.observer = Observer(world.before, lambda: self._submitted_composites == 1)
        self._reached: dict[Address, bool] = {}
        self._claimed: dict[Kind, dict[Address | None, Address]] = {}

    @cached_property
    def edited(self) -> frozenset[Address]:
        """The shared objects that are created, changed or deleted."""
        world = self.world
        submitted = (r.address for kind in _SHARED_KINDS for r in world.submitted.of_kind(*kind))
        deleted = (address for address in world.deleted if address[:2] in _SHARED_KINDS)
        return frozenset((*filter(self.changes, submitted), *deleted))

    @cached_property
    def _submitted_composites(self) -> int:
        return sum(bool(self.after.definition(r.group, r.kind)) for r in self.world.submitted)

    def claimed(self, definition: Definition) -> dict[Address | None, Address]:
        """The stored composites of a kind, by the claim that each names."""
        kind = definition.group, definition.kind
        if kind not in self._claimed:
            stored = self.world.before.of_kind(*kind)
            self._claimed[kind] = {claim_of(resource): resource.address for resource in stored}
        return self._claimed[kind]

    def changes(self, address: Address) -> bool:
        """Whether applying the submission changes this object."""
        change = self.world.change(address)
        return change is not None and change.action not in ("unchanged", "rejected")

    def edits_composition(self, name: str) -> bool:
        return Address(GROUP, "Composition", None, name) in self.edited

    def may_read_edits(self, composition: Resource) -> bool:
        """Whether it may use an edited EnvironmentConfig or Function, going by its text."""
        if composition.address not in self._reached:
            text = orjson.dumps(composition.body.get("spec")).decode()
            self._reached[composition.address] = any(
                "nvironmentConfig" in text
                if a.kind == "EnvironmentConfig"
                else f'"{a.name}"' in text
                for a in self.edited
                if a.kind in ("EnvironmentConfig", "Function")
            )
        return self._reached[composition.address]
