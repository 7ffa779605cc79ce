"""Predict what happens to the objects that the base has and the submission lacks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from diffs.appliers.describe import describe
from diffs.appliers.rules import Subject
from diffs.appliers.world import ApplierWorld
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import Object, dig


def subject_of(removed: Resource, world: ApplierWorld) -> Subject:
    stored = None if world.baseline_kind == "base" else world.stored_body(removed)
    return Subject(world.appliers.choose(removed.applier).applier, removed.body, stored)


def why_kept(removed: Resource, world: ApplierWorld) -> str | None:
    return world.appliers.choose(removed.applier).why_kept(subject_of(removed, world))


def was_never_created(previous: Resource, world: ApplierWorld) -> bool:
    """Tell whether a base revision has an object, such as a test, that its tool never created."""
    choice = world.appliers.choose(previous.applier)
    return world.baseline_kind == "base" and (
        choice.handling(Subject(choice.applier, previous.body)).never_created
    )


class Removals:
    """Sorts the removed objects into those that are deleted and those that are only forgotten."""

    def __init__(self, removed: Sequence[Resource], world: ApplierWorld) -> None:
        self._world = world
        self._kept: dict[Address, str] = {}
        for resource in removed:
            with suppress(UnreadableError):  # Its verdict says so.
                if why := why_kept(resource, world):
                    self._kept[resource.address] = why
        holders = {_held_by(r): r.address for r in removed if r.address not in self._kept}
        # No marker protects an object from the deletion of its namespace or its CRD.
        self._lost_with = {
            address: holder
            for address in self._kept
            if (holder := holders.get(address.namespace or "") or holders.get(address[:2]))
        }
        self.deleted = [r.address for r in removed if not self._stays(r.address)]

    def findings(self, resource: Resource, delete: Callable[[Object], Outcome]) -> Findings:
        """Plan one removal. `delete` predicts the deletion of a stored object."""
        world, address = self._world, resource.address
        stored = world.stored_body(resource)
        if stored is None or was_never_created(resource, world):
            return Findings()
        if self._stays(address):
            return self._forget(resource, stored)
        outcome = delete(stored)
        rules = world.appliers.choose(resource.applier).rules
        notices = list(outcome.notices)
        if note := rules.deletion_note(subject_of(resource, world)):
            notices.append(Notice("note", "deletion-waits", note))
        if holder := self._lost_with.get(address):
            message = f"{self._kept[address]} It is deleted all the same, along with {holder}."
            notices.append(Notice("warning", "kept-but-deleted", message))
        return describe(resource, replace(outcome, notices=tuple(notices)), world, force=False)

    def _stays(self, address: Address) -> bool:
        return address in self._kept and address not in self._lost_with

    def _forget(self, resource: Resource, stored: Object) -> Findings:
        notice = Notice("note", "kept", self._kept[resource.address])
        outcome = Outcome(without_server_fields(stored), None, "emulated", notices=(notice,))
        findings = describe(resource, outcome, self._world, force=False)
        change = findings.changes[0]
        # The object stays as it is, so no report may draw its fields as removed.
        change.action, change.after, change.patch = "forget", change.before, {}
        change.has_changes = change.has_spec_changes = change.has_content_changes = False
        return findings


def _held_by(resource: Resource) -> str | tuple[str, ...] | None:
    """Name what is deleted along with a Namespace or CRD: its name, or its group and kind."""
    if resource.address[:2] == ("", "Namespace"):
        return resource.name
    if resource.kind == "CustomResourceDefinition":
        spec = resource.body.get("spec")
        return str(dig(spec, "group")), str(dig(spec, "names", "kind"))
    return None
