"""Tell whether a release or an Application is applied at all, which decides if its hooks run."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property

from diffs.appliers import argo_cd, helm
from diffs.appliers.rules import EVERY_EVENT, Event
from diffs.appliers.world import ApplierWorld
from diffs.model.errors import UnreadableError
from diffs.model.resource import Resource
from diffs.model.values import same


def may_run_again(resource: Resource) -> bool:
    """Tell quickly whether a tool might recreate the object even though it is unedited."""
    annotations = resource.annotations
    return bool(annotations) and (
        helm.HOOK in annotations
        or argo_cd.HOOK in annotations
        or "Force=true" in str(annotations.get(argo_cd.SYNC_OPTIONS))
    )


class Runs:
    """Answers by owner. The objects that the user submits have the owner None."""

    def __init__(self, world: ApplierWorld) -> None:
        self._world = world
        self.happens = cache(self._happens)
        self.events = cache(self._events)

    @cached_property
    def _submitted(self) -> dict[str | None, list[Resource]]:
        return _by_owner(self._world.submitted)

    @cached_property
    def _base(self) -> dict[str | None, list[Resource]]:
        return _by_owner(self._world.base or ())

    def _happens(self, owner: str | None) -> bool:
        has_lost = any(r.address not in self._world.submitted for r in self._base.get(owner, ()))
        return has_lost or any(map(self._changes, self._submitted.get(owner, ())))

    def _changes(self, resource: Resource) -> bool:
        world = self._world
        if may_run_again(resource):  # Its own change depends on this answer.
            previous = world.base.get(resource.address) if world.base else None
            return world.base is not None and not (previous and same(previous.body, resource.body))
        change = world.change(resource.address)
        return change is not None and change.action != "unchanged"

    def _events(self, owner: str | None) -> frozenset[Event]:
        if self._world.baseline_kind == "base":
            earlier = self._base.get(owner, ())
            exists = any(not (r.applier and r.applier.owner_is_deleted) for r in earlier)
            return frozenset({"upgrade" if exists else "install"})
        # A CRD may be there before the first install.
        members = [
            resource
            for resource in self._submitted.get(owner, ())
            if not may_run_again(resource) and resource.kind != "CustomResourceDefinition"
        ]
        with suppress(UnreadableError):
            if members:
                exists = any(self._world.before.get(r.address, r.api_version) for r in members)
                return frozenset({"upgrade" if exists else "install"})
        return EVERY_EVENT


def _by_owner(resources: Iterable[Resource]) -> dict[str | None, list[Resource]]:
    groups = defaultdict(list)
    for resource in resources:
        groups[resource.applier.owner if resource.applier else None].append(resource)
    return groups
