"""The changes to one composite's own resources."""

from dataclasses import replace
from hashlib import sha256

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.controller.catalog import Catalog
from diffs.expand.crossplane.controller.composite import MAX_DEPTH, Composite
from diffs.expand.crossplane.controller.nested import is_made_up, nested, undefined
from diffs.expand.crossplane.controller.observed import controller_of, is_reference_to
from diffs.expand.crossplane.planning.diagnostics import remark_on_leaf
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.planning.findings import Report, Subject
from diffs.expand.crossplane.planning.server_apply import (
    Write,
    as_stored,
    fidelity_of,
    manager_of,
    predict,
)
from diffs.expand.crossplane.planning.state_before import Present
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import as_sent
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, without_server_fields
from diffs.model.values import Object


class Composed:
    """Reports each write and deletion. One that is a composite is handed back, to be followed."""

    def __init__(
        self, composite: Composite, present: Present, fleet: Fleet, report: Report
    ) -> None:
        self._composite, self._present = composite, present
        self._fleet, self._report = fleet, report
        self.changes: list[Change] = []

    def write(
        self, key: str, current: Traced | None, desired: Traced, legacy: bool, pending: str | None
    ) -> tuple[Change, Composite | None]:
        composite, fleet = self._composite, self._fleet
        earlier = self._earlier(current)
        body, made_up = as_sent(desired.body), is_made_up(desired.body, composite.lineage)
        stored, refusal = self._stored(current) if current else None, None
        if current is None and not made_up:
            stored, refusal = self._namesake(body)
        manager = manager_of(stored, _field_manager(composite))
        previous = as_sent(earlier.body) if earlier else None
        write = Write(stored, body, previous, manager, legacy, self._present.was_paused)
        outcome = predict(write, fleet.world)
        if refusal:
            outcome = replace(outcome, error=refusal)
        subject = Subject(body, composite, key, earlier or current, desired, made_up)
        change = self._report.change(subject, outcome, pending)
        self.changes.append(change)
        if outcome.error is not None or outcome.after is None:
            return change, None
        applied = desired.with_body(as_stored(outcome.after, stored))
        child = nested(applied, made_up, composite.lineage.below(key), fleet.after)
        if child is None:
            remark_on_leaf(change, fleet, self._report)
        return change, child

    def delete(self, key: str, resource: Traced) -> Composite | None:
        fleet, lineage, stored = self._fleet, self._composite.lineage, self._stored(resource)
        old, made_up = self._earlier(resource) or resource, is_made_up(resource.body, lineage)
        outcome = Outcome(without_server_fields(stored), None, fidelity_of(stored, fleet.world))
        subject = Subject(stored, self._composite, key, old, None, made_up)
        change = self._report.change(subject, outcome)
        self.changes.append(change)
        child = self.stored_composite(key, resource, fleet.before)
        if child is None and lineage.depth < MAX_DEPTH:
            child = undefined(resource, lineage.below(key))
        if child is None:
            remark_on_leaf(change, fleet, self._report)
        return child

    def stored_composite(self, key: str, resource: Traced, catalog: Catalog) -> Composite | None:
        lineage = self._composite.lineage
        if lineage.depth >= MAX_DEPTH:
            return None
        stored = (self._earlier(resource) or resource).with_body(self._stored(resource))
        return nested(stored, is_made_up(resource.body, lineage), lineage.below(key), catalog)

    def _earlier(self, resource: Traced | None) -> Traced | None:
        """What the old Composition makes of an existing resource."""
        settled = self._present.settled
        if resource is None or settled is None:
            return None
        paired = settled.observed if self._fleet.from_base else settled.existing
        return next((settled.desired.get(k) for k, r in paired.items() if r is resource), None)

    def _stored(self, resource: Traced) -> Object:
        if self._fleet.from_base:
            return as_sent((self._earlier(resource) or resource).body)
        body: Object = resource.body
        return body

    def _namesake(self, body: Object) -> tuple[Object | None, str | None]:
        """An object that already has a new resource's name, and why it cannot be taken over."""
        address = Address.of(body)
        if self._fleet.from_base or self._report.has(address):
            return None, None
        try:
            found = self._fleet.world.before.get(address, body["apiVersion"])
        except UnreadableError:
            return None, None
        if found is None:
            return None, None
        owner = controller_of(found.body)
        if owner and not is_reference_to(owner, self._composite):
            controller = f"{owner.get('kind')} {owner.get('name')}"
            return found.body, f"{address} exists, and is controlled by {controller}."
        return found.body, None


def _field_manager(composite: Composite) -> str:
    address = composite.address
    digest = sha256(f"{address.name}{address.kind}.{address.group}".encode()).hexdigest()
    return f"{GROUP}/composed/{digest}"
