"""Records the changes to one composite's own resources."""

from dataclasses import replace
from hashlib import sha256

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.controller.catalog import CompositionCatalog
from diffs.expand.crossplane.controller.composite import MAX_DEPTH, Composite
from diffs.expand.crossplane.controller.nested import (
    as_composite,
    composite_without_xrd,
    has_generated_name,
)
from diffs.expand.crossplane.controller.observed import controller_of, is_reference_to
from diffs.expand.crossplane.planning.affected import ancestors
from diffs.expand.crossplane.planning.diagnostics import diagnose_leaf
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.findings import PredictedObject, UnitReport
from diffs.expand.crossplane.planning.server_apply import (
    ControllerWrite,
    as_stored,
    fidelity_of,
    manager_of,
    predict,
)
from diffs.expand.crossplane.planning.state_before import StateBefore
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import as_sent
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, without_server_fields
from diffs.model.values import Object


class ComposedChanges:
    """Reports each write and deletion. Returns a nested composite, for the caller to plan next."""

    def __init__(
        self, composite: Composite, old_state: StateBefore, edits: Edits, report: UnitReport
    ) -> None:
        self._composite, self._old_state = composite, old_state
        self._edits, self._report = edits, report
        self._field_manager = _field_manager(composite)
        self.changes: list[Change] = []

    def write(
        self, key: str, current: Traced | None, desired: Traced, legacy: bool, pending: str | None
    ) -> tuple[Change, Composite | None]:
        composite, edits = self._composite, self._edits
        earlier = self._earlier(current)
        body = as_sent(desired.body)
        is_generated = has_generated_name(desired.body, composite.lineage)
        # A base revision's derived resource lacks the fields that a manifest of the same name sets.
        may_adopt = not is_generated and (current is None or edits.from_base)
        adopted, refusal = self._existing_object(body) if may_adopt else (None, None)
        stored = self._stored(current) if current else adopted
        manager = manager_of(stored, self._field_manager)
        previous = as_sent(earlier.body) if earlier else None
        was_paused = self._old_state.was_paused
        write = ControllerWrite(stored, body, previous, manager, legacy, was_paused, adopted)
        outcome = predict(write, edits.world)
        if refusal:
            outcome = replace(outcome, error=refusal)
        predicted = PredictedObject(body, composite, key, earlier or current, desired, is_generated)
        change = self._report.change(predicted, outcome, pending)
        self.changes.append(change)
        if outcome.error is not None or outcome.after is None:
            return change, None
        applied = desired.with_body(as_stored(outcome.after, stored))
        child = as_composite(applied, is_generated, composite.lineage.below(key), edits.after)
        if child is None:
            diagnose_leaf(change, edits, self._report)
        return change, child

    def delete(self, key: str, resource: Traced) -> Composite | None:
        edits, lineage, stored = self._edits, self._composite.lineage, self._stored(resource)
        old = self._earlier(resource) or resource
        is_generated = has_generated_name(resource.body, lineage)
        outcome = Outcome(without_server_fields(stored), None, fidelity_of(stored, edits.world))
        predicted = PredictedObject(stored, self._composite, key, old, None, is_generated)
        change = self._report.change(predicted, outcome)
        self.changes.append(change)
        child = self.stored_composite(key, resource, edits.before)
        if child is None and lineage.depth < MAX_DEPTH:
            child = composite_without_xrd(resource, lineage.below(key))
        if child is None:
            diagnose_leaf(change, edits, self._report)
        return child

    def stored_composite(
        self, key: str, resource: Traced, catalog: CompositionCatalog
    ) -> Composite | None:
        lineage = self._composite.lineage
        if lineage.depth >= MAX_DEPTH:
            return None
        stored = (self._earlier(resource) or resource).with_body(self._stored(resource))
        return as_composite(
            stored, has_generated_name(resource.body, lineage), lineage.below(key), catalog
        )

    def _earlier(self, resource: Traced | None) -> Traced | None:
        """Returns what the old Composition renders for an existing resource."""
        converged = self._old_state.converged
        if resource is None or converged is None:
            return None
        paired = converged.observed if self._edits.from_base else converged.existing
        return next((converged.desired.get(k) for k, r in paired.items() if r is resource), None)

    def _stored(self, resource: Traced) -> Object:
        if self._edits.from_base:
            return as_sent((self._earlier(resource) or resource).body)
        body: Object = resource.body
        return body

    def _existing_object(self, body: Object) -> tuple[Object | None, str | None]:
        """Returns any object that has a resource's name, and why it cannot be adopted."""
        address = Address.of(body)
        if self._report.has(address):
            return None, None
        try:
            found = self._edits.world.after.get(address, body["apiVersion"])
        except UnreadableError:
            return None, None
        if found is None:
            return None, None
        owner = controller_of(found.body)
        if owner is None or is_reference_to(owner, self._composite):
            return found.body, None
        if any(above in self._edits.after.deleted for above in ancestors(found, self._edits)):
            # The garbage collector frees the name, and Crossplane retries until it has.
            return None, None
        controller = f"{owner.get('kind')} {owner.get('name')}"
        return found.body, f"{address} exists, and is controlled by {controller}."


def _field_manager(composite: Composite) -> str:
    address = composite.address
    digest = sha256(f"{address.name}{address.kind}.{address.group}".encode()).hexdigest()
    return f"{GROUP}/composed/{digest}"
