"""Plans one unit: a root claim or composite, which nothing else in the plan composes."""

from dataclasses import replace

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.api.xrd import CompositeDefinition
from diffs.expand.crossplane.controller.catalog import composed_kind
from diffs.expand.crossplane.controller.composite import (
    Composite,
    Lineage,
    composite_for,
    is_paused,
)
from diffs.expand.crossplane.controller.nested import new_composite_for, read_claim
from diffs.expand.crossplane.controller.observed import controller_of
from diffs.expand.crossplane.planning.affected import NO_DEFINITION, bound_composite
from diffs.expand.crossplane.planning.diagnostics import MISSED_EDITS
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.findings import PredictedObject, UnitReport
from diffs.expand.crossplane.planning.plan_composite import (
    CompositePlanner,
    PlanContext,
    plan_composite,
)
from diffs.expand.crossplane.planning.server_apply import (
    ControllerWrite,
    as_stored,
    fidelity_of,
    manager_of,
    predict,
)
from diffs.expand.crossplane.planning.unaffected import same_settings
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.traced import CauseFinder, Traced
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.outcome import Outcome
from diffs.model.provenance import Cause
from diffs.model.resource import Resource, without_server_fields
from diffs.model.values import Json, as_map, same


class RootPlanner:
    def __init__(self, resource: Resource, edits: Edits) -> None:
        self._resource, self._edits, self._world = resource, edits, edits.world
        self._address = address = resource.address
        self._earlier = edits.before.definition(address.group, address.kind)
        self._later = edits.after.definition(address.group, address.kind)
        self._is_submitted = address in self._world.submitted
        trail = "/".join(filter(None, (address.kind, address.namespace, address.name)))
        self._lineage = Lineage(trail, CompositionBudget())
        self._report = UnitReport(edits)

    def plan(self) -> Findings:
        definition = self._later or self._earlier
        change = self._world.change(self._address)
        try:
            if definition is None:
                self._report_unknown(NO_DEFINITION)
            elif change is None or change.action != "rejected":
                self._plan(definition)
            if definition is not None:
                self._hide_secrets(definition)
        except UnreadableError as error:
            self._report_unknown(str(error).rstrip("."))
        return self._report.findings

    def _report_unknown(self, reason: str) -> None:
        edits, group = self._edits, self._address.group
        edited = filter(None, map(edits.world.submitted.get, edits.edited))
        # This may be the claim of an edited Composition's kind, unless that kind's XRD is known.
        kinds = (edits.after.definition(*k) for k in map(composed_kind, edited) if k[0] == group)
        recomposed = any(self._later or self._earlier or not (one and one.xrd) for one in kinds)
        may_change = recomposed or edits.may_affect(None) or edits.world.is_edited(self._address)
        if may_change or not self._is_submitted:
            message = f"What {self._address} composes cannot be predicted: {reason}."
            diagnostic = Diagnostic.about(self._resource, "error", "unknown-definition", message)
            self._report.findings.diagnostics.append(diagnostic)

    def _plan(self, definition: CompositeDefinition) -> None:
        old, new = self._sides(definition)
        if definition.kind != self._address.kind:
            self._plan_claim(old, new, definition)
            return
        before = Composite.of(old, self._earlier or definition, self._lineage) if old else None
        if new is not None:
            self._plan_composite(before, Composite.of(new, definition, self._lineage))
        elif before is not None:
            self._delete(before, listed=self._world.change(self._address) is not None)

    def _sides(self, definition: CompositeDefinition) -> tuple[Traced | None, Traced | None]:
        world, address = self._world, self._address
        source = world.base if self._edits.from_base and world.base else world.before
        stored = source.get(address)
        as_read = (self._earlier or definition).as_read
        old = Traced(as_read(stored.body), _place(stored)) if stored else None
        if address in self._edits.after.deleted or self._edits.is_cascade_deleted(address):
            return old, None
        written = world.submitted.get(address)
        if written is None:
            return old, old
        if not self._edits.from_base:
            body = (world.after.get(address) or written).body
            if stored is None and world.baseline_kind == "snapshot":
                # A composite that was copied from the snapshot's cluster keeps its uid and status.
                body = apply_merge_patch(written.body, body)
            return old, Traced(body, written.explain)
        if stored is None or old is None or not isinstance(written.body.get("spec"), dict):
            return old, Traced(written.body, written.explain)
        specs = (side.body.get("spec") for side in (written, stored, old))
        body = written.body | {"spec": _with_stored_defaults(*specs)}
        if not same(definition.as_read(body), definition.as_read(written.body)):
            message = "The XRD's defaults change, but this object keeps those it was stored with."
            self._report.add_diagnostic(
                "note",
                NO_EFFECT,
                message,
                str(address),
                Cause(written.origin.file, written.origin.line),
            )
        return old, Traced(body, written.explain)

    def _plan_claim(
        self, old: Traced | None, new: Traced | None, definition: CompositeDefinition
    ) -> None:
        earlier = self._earlier or definition
        old = read_claim(old, earlier) if old else None
        stored, before = self._bound(old or new, old is not None, earlier)
        if new is None:
            if before is not None:
                self._delete(before, listed=False)
            return
        new = read_claim(new, definition)
        if is_paused(new.body):
            if old is None or not same_settings(old.body, new.body):
                message = "This claim is paused, so Crossplane will not update its composite."
                address = str(self._address)
                self._report.add_diagnostic("note", NO_EFFECT, message, address, new.origin())
            if before is not None:
                self._plan_composite(before, Composite.of(before.xr, definition, before.lineage))
            return
        was_paused = old is not None and is_paused(old.body)
        if was_paused and self._edits.from_base:
            self._report.add_diagnostic(
                "warning", "assumed", MISSED_EDITS, str(self._address), new.origin()
            )
        known = self._edits.observer.composite_name(self._address, definition)
        after = before or new_composite_for(new, definition, self._lineage, known)
        name = after.address.name
        desired = new.with_body(composite_for(new.body, definition, name, stored))
        previous = composite_for(old.body, earlier, name, stored) if old and before else None
        manager = manager_of(stored, f"{GROUP}/claim")
        outcome = predict(
            ControllerWrite(stored, desired.body, previous, manager, was_paused=was_paused),
            self._world,
        )
        is_generated = name in after.lineage.generated_names
        predicted = PredictedObject(
            desired.body, after, None, before.xr if before else None, desired, is_generated
        )
        self._report.change(predicted, outcome)
        if outcome.error is None and outcome.after is not None:
            body = desired.body if self._edits.from_base else as_stored(outcome.after, stored)
            composite = Composite.of(desired.with_body(body), definition, after.lineage)
            self._plan_composite(before, composite)

    def _plan_composite(self, before: Composite | None, after: Composite) -> None:
        after = self._edits.observer.with_known_uid(after)
        context = PlanContext(self._is_submitted)
        status = plan_composite(self._edits, self._report, before, after, context)
        if status and before and (parent := controller_of(before.xr.body)):
            message = (
                "This composite's status changes. The plan does not show the effect on its parent, "
                f"{parent.get('kind')} {parent.get('name')}."
            )
            address = self._report.address_of(after)
            self._report.add_diagnostic(
                "warning", "status-changes", message, address, after.xr.origin()
            )

    def _bound(
        self, claim: Traced | None, exists: bool, definition: CompositeDefinition
    ) -> tuple[Json, Composite | None]:
        """Returns a claim's old composite, both as stored and as its controller sees it."""
        if claim is None:
            return None, None
        if self._edits.from_base:
            if not exists:
                return None, None
            composite = new_composite_for(claim, definition, self._lineage)
            return composite_for(claim.body, definition, composite.address.name, None), composite
        address = bound_composite(Resource(claim.body), self._edits)
        found = address and self._world.before.get(address, definition.api_version)
        if found:
            return found.body, Composite.of(claim.with_body(found.body), definition, self._lineage)
        if address and exists and not self._edits.before.complete:
            raise UnreadableError(f"its composite {address} is not in the snapshot")
        return None, None

    def _delete(self, composite: Composite, listed: bool) -> None:
        if not listed:
            body = without_server_fields(composite.xr.body)
            is_generated = composite.address.name in composite.lineage.generated_names
            predicted = PredictedObject(body, composite, None, composite.xr, None, is_generated)
            self._report.change(predicted, Outcome(body, None, fidelity_of(body, self._world)))
        CompositePlanner(self._edits, self._report, composite, composite).delete()

    def _hide_secrets(self, definition: CompositeDefinition) -> None:
        """Hides the fields that the XRD marks as passwords in the submitted object's own change."""
        change = self._world.change(self._address)
        if change is None or change.action == "unchanged":
            return
        sides = (
            read_claim(Traced(side), definition) for side in (change.before, change.after) if side
        )
        if paths := {path for side in sides for path in side.sensitive}:
            sensitive = tuple(sorted(paths.union(change.sensitive), key=str))
            self._report.findings.changes.append(replace(change, sensitive=sensitive))


def _place(stored: Resource) -> CauseFinder:
    """Cites only the object's first line. Finding a field's line would parse the snapshot again."""
    return lambda path: () if path else (Cause(stored.origin.file, stored.origin.line),)


def _with_stored_defaults(new: Json, old: Json, stored: Json) -> Json:
    """Keeps the stored defaults, since a later apply does not remove or update them."""
    if not isinstance(stored, dict) or not isinstance(new, dict):
        return new
    defaults = {key: value for key, value in stored.items() if key not in as_map(old)}
    return defaults | {
        key: _with_stored_defaults(value, as_map(old).get(key), stored.get(key))
        for key, value in new.items()
    }
