"""List the writes and deletions that an approved plan calls for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from diffs.applying.order import deletion_levels, stage_of
from diffs.merge.helper import DEFAULT_OPTIONS, PatchOptions
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.resource import Resource
from diffs.model.values import Object
from diffs.planning.world import PlanWorld


@dataclass(frozen=True, slots=True)
class Work:
    """One write. `resource` is what is applied, or for a deletion what is stored."""

    change: Change
    resource: Resource
    original: Object | None
    options: PatchOptions = DEFAULT_OPTIONS
    # The manifest has a value that is encrypted or known only after apply.
    is_incomplete: bool = False
    # What a controller deletes once this object is deleted, such as composed resources.
    dependents: tuple[Resource, ...] = ()


@dataclass
class Agenda:
    writes: list[Work] = field(default_factory=list)
    # The objects of one stage must be gone before the next stage is deleted.
    deletions: list[list[Work]] = field(default_factory=list)
    # What is not ours to write: followed objects, and forgotten ones.
    left: list[Change] = field(default_factory=list)

    @property
    def works(self) -> list[Work]:
        return [*self.writes, *(work for stage in self.deletions for work in stage)]


def agenda_for(world: PlanWorld, changes: Sequence[Change]) -> Agenda:
    """Sort the submitted and removed objects. What controllers derive is left to them."""
    agenda, deletions = Agenda(), []
    removed = (world.earlier.by_address[address] for address in world.removed)
    for resource in (*sorted(world.submitted, key=lambda r: stage_of(r.address)), *removed):
        change = world.change(resource.address)
        if change is None or change.action == "unchanged":
            continue
        if change.applied_by or change.action == "forget":
            agenda.left.append(change)
        elif resource.address in world.submitted:
            agenda.writes.append(_write(change, resource, world))
        else:
            stored = _stored(resource, world)
            deletions.append(Work(change, stored or resource, stored.body if stored else None))
    derived = _derived_deletions(changes)
    stages = defaultdict(list)
    for work, level in zip(
        deletions, deletion_levels([w.resource for w in deletions]), strict=True
    ):
        stages[level].append(replace(work, dependents=tuple(_dependents(work.resource, derived))))
    agenda.deletions = [stages[level] for level in sorted(stages)]
    return agenda


def _write(change: Change, resource: Resource, world: PlanWorld) -> Work:
    stored, request = _stored(resource, world), world.verdict(resource.address).request
    original = stored.body if stored else None
    if request is None:  # The object is rejected or unreadable, so the apply does not start.
        return Work(change, resource, original)
    sent = replace(resource, body=request.body)
    return Work(change, sent, original, request.options, request.is_incomplete)


def _stored(resource: Resource, world: PlanWorld) -> Resource | None:
    with suppress(UnreadableError):  # Such a change is an obstacle.
        return world.before.get(resource.address, resource.api_version)
    return None


def _derived_deletions(changes: Sequence[Change]) -> dict[str, list[Resource]]:
    """Group the deletions that controllers will make by the name of their Cluster or composite."""
    by_owner = defaultdict(list)
    for change in changes:
        if change.action == "delete" and change.origin.owner and change.before:
            by_owner[change.origin.owner].append(Resource(change.before))
    return by_owner


def _dependents(owner: Resource, derived: dict[str, list[Resource]]) -> Iterator[Resource]:
    # A ConfigMap or Secret often shares its name with the Cluster that it belongs to.
    names = [owner.name] if "." in owner.group else []
    for name in names:  # The list grows, since a composed resource may be a composite.
        for resource in derived.get(name, ()):
            yield resource
            if resource.name in derived and resource.name not in names:
                names.append(resource.name)
