"""Plans the changes to one composite's resources, and to the composites nested in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from diffs.expand.crossplane.controller.composite import Composite, is_paused
from diffs.expand.crossplane.controller.converge import Converged, converge
from diffs.expand.crossplane.controller.lookups import CatalogLookup
from diffs.expand.crossplane.controller.reconcile import Reconciler
from diffs.expand.crossplane.controller.selection import Selection, kept_selection, select
from diffs.expand.crossplane.planning.diagnostics import (
    diagnose_deletion,
    diagnose_result,
    diagnose_selection,
    unknowns_of,
)
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.findings import UnitReport
from diffs.expand.crossplane.planning.nested_status import StatusChange, same_changes, status_change
from diffs.expand.crossplane.planning.resources import ComposedChanges
from diffs.expand.crossplane.planning.state_before import state_before
from diffs.expand.crossplane.planning.unaffected import inputs_unchanged
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.errors import UnreadableError
from diffs.model.fleet import Verdict
from diffs.model.resource import Address

# Each round passes a changed status from one nested composite on to the next.
_MAX_ROUNDS: Final = 8


@dataclass(frozen=True)
class PlanContext:
    # Whether to list the composite's resources even if none of its inputs is edited.
    in_full: bool
    # Why the first reconcile of the parent does not create this composite.
    pending: str | None = None


def plan_composite(
    edits: Edits,
    report: UnitReport,
    old: Composite | None,
    composite: Composite,
    context: PlanContext,
) -> StatusChange | None:
    """Plans a composite, and plans it again until its nested composites' statuses stop changing."""
    rewind = report.checkpoint()
    assumed: dict[str, StatusChange] = {}
    for _ in range(_MAX_ROUNDS):
        rewind()
        attempt = CompositePlanner(edits, report, old, composite, assumed)
        attempt.apply(context)
        if same_changes(assumed, attempt.changed_statuses):
            return attempt.status
        assumed = attempt.changed_statuses
    message = "the statuses of its nested composites never stop changing"
    report.fail(composite, UnpredictableError("resources", message))
    return None


class CompositePlanner:
    """Makes one attempt to plan a composite.

    `old` is None for a new composite. For an unedited or deleted composite, `composite` is the old
    version too.
    """

    def __init__(
        self,
        edits: Edits,
        report: UnitReport,
        old: Composite | None,
        composite: Composite,
        assumed: dict[str, StatusChange] | None = None,
    ) -> None:
        # The status changes of nested composites: those that this attempt assumes, and those that
        # it finds.
        self._assumed_statuses = assumed or {}
        self.changed_statuses: dict[str, StatusChange] = {}
        self.status: StatusChange | None = None
        before = {
            key: change.before for key, change in self._assumed_statuses.items() if change.before
        }
        self._edits, self._report = edits, report
        self._old, self._composite = old, composite
        self._old_state = state_before(old, composite, edits, before)
        self._lookup = CatalogLookup(edits.after)
        self._selection: Selection | None = None
        self._composed = ComposedChanges(composite, self._old_state, edits, report)
        report.keep_secrets(old.xr if old else None, composite.xr)

    def delete(self) -> None:
        old_state, self._selection = self._old_state, self._old_state.selection
        for key, resource in old_state.observed.items():
            self._delete(key, resource)
        unknowns = [old_state.unknown] if old_state.unknown else []
        if old_state.missing and not self._edits.before.complete:
            message = f"its resource {old_state.missing[0]} is not in the snapshot"
            unknowns.append(UnpredictableError("resources", message))
        for unknown in unknowns:
            self._report.fail(self._composite, unknown)
        diagnose_deletion(self._composite, old_state, self._edits, self._report)
        self._record_verdict("deleted")

    def apply(self, context: PlanContext) -> None:
        try:
            saved = kept_selection(self._old_state.selection, self._old, self._composite)
            self._selection = select(self._composite, self._edits.after, saved)
            if self._is_paused_or_pinned(self._selection):
                return
            converged = self._converge(self._selection)
        except UnreadableError as error:
            self._record_failure(UnpredictableError("baseline", str(error).rstrip(".")))
        except CompositionError as error:
            self._record_failure(error)
        else:
            self._record_changes(converged, context)

    def _is_paused_or_pinned(self, selection: Selection) -> bool:
        composite, report = self._composite, self._report
        if is_paused(composite.xr.body):
            verdict: Verdict = "paused"
            note, code = "is paused, so Crossplane will not act on it", NO_EFFECT
        elif selection.pin and self._inputs_unchanged(known=False):
            verdict, note, code = "pinned", f"{selection.pin}, so it is not affected", "pinned"
        else:
            return False
        is_recomposed = self._edits.changes_composition(selection.name)
        if is_recomposed or not self._inputs_unchanged(known=False):
            message = f"{composite.address.kind} {composite.address.name} {note}."
            report.add_diagnostic(
                "note", code, message, report.address_of(composite), composite.xr.origin()
            )
        self._keep_resources(verdict, f"It {note}.")
        return True

    def _converge(self, selection: Selection) -> Converged:
        composite, earlier = self._composite, self._old_state.converged
        if self._old_state.unknown and not self._edits.from_base:
            raise self._old_state.unknown
        if earlier and self._edits.from_base and "status" in earlier.xr.body:
            composite = composite.with_body(
                composite.xr.body | {"status": earlier.xr.body["status"]}
            )
            composite.xr.sensitive.update(p for p in earlier.xr.sensitive if p[:1] == ("status",))
        pipeline = self._edits.after.pipeline(selection.require())
        reconciler = Reconciler(composite, pipeline, self._lookup, self._edits.world.is_namespaced)
        after = {key: change.after for key, change in self._assumed_statuses.items()}
        stale = earlier.status if earlier else None
        return converge(reconciler, self._old_state.observed, after, stale)

    def _inputs_unchanged(self, known: bool) -> bool:
        """`known` says that the pipeline ran to the end, so the objects that it read are known."""
        old_state = self._old_state
        read = self._lookup.used | old_state.lookup.used if known and old_state.converged else None
        selections = old_state.selection, self._selection
        return not self._assumed_statuses and inputs_unchanged(
            self._edits, self._old, self._composite, selections, read
        )

    def _record_failure(self, error: CompositionError) -> None:
        if self._inputs_unchanged(known=False):
            self._keep_resources("unaffected")
        else:
            self._keep_resources(self._report.fail(self._composite, error), error.message)

    def _keep_resources(self, verdict: Verdict, note: str | None = None) -> None:
        """Leaves the resources unchanged. Nested composites still reconcile on their own."""
        position = len(self._report.findings.owners)
        for key, resource in self._old_state.observed.items():
            self._keep_nested(key, resource)
        changed = verdict == "unaffected" and self._composed.changes
        self._record_verdict("changed" if changed else verdict, note, position)

    def _keep_nested(self, key: str, resource: Traced) -> None:
        edits, stored = self._edits, self._composed.stored_composite
        may_be_affected = edits.edited or edits.affected_compositions
        if edits.is_cascade_deleted(Address.of(resource.body)):
            self._delete(key, resource)
        elif may_be_affected and (new := stored(key, resource, edits.after)):
            self._follow(key, stored(key, resource, edits.before), new, PlanContext(False))

    def _follow(
        self, key: str, old: Composite | None, new: Composite, context: PlanContext
    ) -> None:
        if status := plan_composite(self._edits, self._report, old, new, context):
            self.changed_statuses[key] = status

    def _record_changes(self, converged: Converged, context: PlanContext) -> None:
        is_unaffected, old_state = self._inputs_unchanged(known=True), self._old_state
        unknowns = unknowns_of(converged, old_state, self._edits)
        if is_unaffected and (unknowns or not context.in_full):
            self._keep_resources("unaffected")
            return
        position = len(self._report.findings.owners)
        self._report.keep_secrets(converged.xr)
        for key, resource in () if unknowns else converged.deleted.items():
            self._delete(key, resource)
        addresses = {
            key: self._write(key, resource, converged, context)
            for key, resource in _outputs(converged)
        }
        for key in converged.still_held:
            if key in converged.existing and key not in converged.desired:
                self._keep_nested(key, converged.existing[key])
        changed = any(change.action != "unchanged" for change in self._composed.changes)
        if not is_unaffected:
            unknowns += self._diagnose(converged, addresses, changed)
        verdict: Verdict = (
            "created" if self._old is None else "changed" if changed else "unaffected"
        )
        for unknown in unknowns:
            verdict = self._report.fail(self._composite, unknown)
        self._record_verdict(verdict, None, position)

    def _diagnose(
        self, converged: Converged, addresses: dict[str, str], changed: bool
    ) -> list[CompositionError]:
        edits, report, composite = self._edits, self._report, self._composite
        if self._old is not None and self._selection is not None:
            diagnose_selection(
                self._old, composite, self._old_state, self._selection, edits, report
            )
            self.status = status_change(self._old, self._old_state, converged, edits.from_base)
        if self.status:
            report.warn_of_readers(composite.address, report.address_of(composite), composite.xr)
        return diagnose_result(
            composite, converged, self._old_state, addresses, changed, edits, report
        )

    def _write(self, key: str, desired: Traced, converged: Converged, context: PlanContext) -> str:
        """Records the write of one resource, and returns its address in the plan."""
        is_kept = key not in converged.deleted and key not in converged.abandoned
        current = converged.existing.get(key) if is_kept else None
        if current and self._edits.is_cascade_deleted(Address.of(current.body)):
            self._delete(key, current)
            return self._composed.changes[-1].address
        held = converged.still_held.get(key) if key not in converged.desired else None
        pending = context.pending or converged.pending.get(key) or (held.reason if held else None)
        change, child = self._composed.write(key, current, desired, converged.is_legacy, pending)
        if child:
            old = (
                self._composed.stored_composite(key, current, self._edits.before)
                if current
                else None
            )
            in_full = context.in_full or change.has_changes
            self._follow(key, old, child, PlanContext(in_full, pending))
        return change.address

    def _delete(self, key: str, resource: Traced) -> None:
        if child := self._composed.delete(key, resource):
            CompositePlanner(self._edits, self._report, child, child).delete()

    def _record_verdict(
        self, verdict: Verdict, note: str | None = None, position: int | None = None
    ) -> None:
        """`position` lists the composite before its nested composites, which finish first."""
        findings = self._report.findings
        findings.secrets |= self._lookup.secrets | self._old_state.lookup.secrets
        composition = self._selection.name if self._selection else None
        self._report.owner(self._composite, composition, verdict, note, self._composed.changes)
        if position is not None:
            findings.owners.insert(position, findings.owners.pop())


def _outputs(converged: Converged) -> Iterator[tuple[str, Traced]]:
    yield from converged.desired.items()
    for key, held in converged.still_held.items():
        if key not in converged.desired and key not in converged.existing:
            yield key, held.resource
