"""What happens to one composite's resources, and to the composites nested in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from diffs.expand.crossplane.controller.composite import Composite, is_paused
from diffs.expand.crossplane.controller.converge import Settled, settle
from diffs.expand.crossplane.controller.lookups import Lookups
from diffs.expand.crossplane.controller.reconcile import Reconciler
from diffs.expand.crossplane.controller.selection import Selection, select, still_saved
from diffs.expand.crossplane.planning.diagnostics import (
    doubts_about,
    remark_on,
    remark_on_deletion,
    remark_on_selection,
)
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.planning.findings import Report
from diffs.expand.crossplane.planning.nested_status import StatusChange, same_changes, status_change
from diffs.expand.crossplane.planning.resources import Composed
from diffs.expand.crossplane.planning.state_before import present_of
from diffs.expand.crossplane.planning.unaffected import is_idle
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.errors import UnreadableError
from diffs.model.fleet import Verdict
from diffs.model.resource import Address

# Each round passes a changed status from one nested composite on to the next.
_MAX_ROUNDS: Final = 8


@dataclass(frozen=True)
class Circumstances:
    # Its resources are listed even if nothing that it uses is edited.
    in_full: bool
    # Why it is not made by the first reconcile.
    pending: str | None = None


def forecast(
    fleet: Fleet,
    report: Report,
    old: Composite | None,
    composite: Composite,
    circumstances: Circumstances,
) -> StatusChange | None:
    """Plan a composite, and plan it again for as long as its nested composites' statuses move."""
    rewind = report.checkpoint()
    given: dict[str, StatusChange] = {}
    for _ in range(_MAX_ROUNDS):
        rewind()
        attempt = Forecast(fleet, report, old, composite, given)
        attempt.apply(circumstances)
        if same_changes(given, attempt.found):
            return attempt.status
        given = attempt.found
    message = "the statuses of its nested composites do not settle"
    report.fail(composite, UnpredictableError("resources", message))
    return None


class Forecast:
    """`old` is None for a new composite. `composite` is the old one too if it is left as it is."""

    def __init__(
        self,
        fleet: Fleet,
        report: Report,
        old: Composite | None,
        composite: Composite,
        given: dict[str, StatusChange] | None = None,
    ) -> None:
        # The nested composites whose status changes: as taken for granted, and as it turns out.
        self._given = given or {}
        self.found: dict[str, StatusChange] = {}
        self.status: StatusChange | None = None
        before = {key: change.before for key, change in self._given.items() if change.before}
        self._fleet, self._report = fleet, report
        self._old, self._composite = old, composite
        self._present = present_of(old, composite, fleet, before)
        self._lookups = Lookups(fleet.after)
        self._selection: Selection | None = None
        self._composed = Composed(composite, self._present, fleet, report)
        report.keep_secrets(old.xr if old else None, composite.xr)

    def delete(self) -> None:
        present, self._selection = self._present, self._present.selection
        for key, resource in present.observed.items():
            self._delete(key, resource)
        doubts = [present.doubt] if present.doubt else []
        if present.missing and not self._fleet.before.complete:
            message = f"its resource {present.missing[0]} is not in the snapshot"
            doubts.append(UnpredictableError("resources", message))
        for doubt in doubts:
            self._report.fail(self._composite, doubt)
        remark_on_deletion(self._composite, present, self._fleet, self._report)
        self._conclude("deleted")

    def apply(self, circumstances: Circumstances) -> None:
        try:
            saved = still_saved(self._present.selection, self._old, self._composite)
            self._selection = select(self._composite, self._fleet.after, saved)
            if self._stands_still(self._selection):
                return
            settled = self._settle(self._selection)
        except UnreadableError as error:
            self._give_up(UnpredictableError("baseline", str(error).rstrip(".")))
        except CompositionError as error:
            self._give_up(error)
        else:
            self._carry_out(settled, circumstances)

    def _stands_still(self, selection: Selection) -> bool:
        composite, report = self._composite, self._report
        if is_paused(composite.xr.body):
            verdict: Verdict = "paused"
            note, code = "is paused, so Crossplane will not act on it", NO_EFFECT
        elif selection.pin and self._is_idle(known=False):
            verdict, note, code = "pinned", f"{selection.pin}, so it is not affected", "pinned"
        else:
            return False
        if self._fleet.edits_composition(selection.name) or not self._is_idle(known=False):
            message = f"{composite.address.kind} {composite.address.name} {note}."
            report.say("note", code, message, report.address_of(composite), composite.xr.origin())
        self._leave(verdict, f"It {note}.")
        return True

    def _settle(self, selection: Selection) -> Settled:
        composite, earlier = self._composite, self._present.settled
        if self._present.doubt and not self._fleet.from_base:
            raise self._present.doubt
        if earlier and self._fleet.from_base and "status" in earlier.xr.body:
            composite = composite.with_body(
                composite.xr.body | {"status": earlier.xr.body["status"]}
            )
            composite.xr.sensitive.update(p for p in earlier.xr.sensitive if p[:1] == ("status",))
        pipeline = self._fleet.after.pipeline(selection.require())
        reconciler = Reconciler(composite, pipeline, self._lookups, self._fleet.world.is_namespaced)
        after = {key: change.after for key, change in self._given.items()}
        stale = earlier.status if earlier else None
        return settle(reconciler, self._present.observed, after, stale)

    def _is_idle(self, known: bool) -> bool:
        """Whether nothing that it uses is edited. Unless `known`, it has not run to the end."""
        present = self._present
        read = self._lookups.used | present.lookups.used if known and present.settled else None
        selections = present.selection, self._selection
        return not self._given and is_idle(
            self._fleet, self._old, self._composite, selections, read
        )

    def _give_up(self, error: CompositionError) -> None:
        if self._is_idle(known=False):
            self._leave("unaffected")
        else:
            self._leave(self._report.fail(self._composite, error), error.message)

    def _leave(self, verdict: Verdict, note: str | None = None) -> None:
        """Its resources stay as they are, but a nested composite is reconciled on its own."""
        position = len(self._report.findings.owners)
        for key, resource in self._present.observed.items():
            self._leave_nested(key, resource)
        changed = verdict == "unaffected" and self._composed.changes
        self._conclude("changed" if changed else verdict, note, position)

    def _leave_nested(self, key: str, resource: Traced) -> None:
        fleet, stored = self._fleet, self._composed.stored_composite
        if fleet.sweeps_away(Address.of(resource.body)):
            self._delete(key, resource)
        elif (fleet.edited or fleet.reached) and (new := stored(key, resource, fleet.after)):
            self._follow(key, stored(key, resource, fleet.before), new, Circumstances(False))

    def _follow(
        self, key: str, old: Composite | None, new: Composite, circumstances: Circumstances
    ) -> None:
        if status := forecast(self._fleet, self._report, old, new, circumstances):
            self.found[key] = status

    def _carry_out(self, settled: Settled, circumstances: Circumstances) -> None:
        idle, present = self._is_idle(known=True), self._present
        doubts = doubts_about(settled, present, self._fleet)
        if idle and (doubts or not circumstances.in_full):
            self._leave("unaffected")
            return
        position = len(self._report.findings.owners)
        self._report.keep_secrets(settled.xr)
        for key, resource in () if doubts else settled.deleted.items():
            self._delete(key, resource)
        addresses = {
            key: self._write(key, resource, settled, circumstances)
            for key, resource in _outputs(settled)
        }
        for key in settled.stuck:
            if key in settled.existing and key not in settled.desired:
                self._leave_nested(key, settled.existing[key])
        changed = any(change.action != "unchanged" for change in self._composed.changes)
        if not idle:
            doubts += self._remark(settled, addresses, changed)
        verdict: Verdict = (
            "created" if self._old is None else "changed" if changed else "unaffected"
        )
        for doubt in doubts:
            verdict = self._report.fail(self._composite, doubt)
        self._conclude(verdict, None, position)

    def _remark(
        self, settled: Settled, addresses: dict[str, str], changed: bool
    ) -> list[CompositionError]:
        fleet, report, composite = self._fleet, self._report, self._composite
        if self._old is not None and self._selection is not None:
            remark_on_selection(self._old, composite, self._present, self._selection, fleet, report)
            self.status = status_change(self._old, self._present, settled, fleet.from_base)
        if self.status:
            report.warn_of_readers(composite.address, report.address_of(composite), composite.xr)
        return remark_on(composite, settled, self._present, addresses, changed, fleet, report)

    def _write(
        self, key: str, desired: Traced, settled: Settled, circumstances: Circumstances
    ) -> str:
        """Returns the address under which it is listed."""
        is_kept = key not in settled.deleted and key not in settled.abandoned
        current = settled.existing.get(key) if is_kept else None
        if current and self._fleet.sweeps_away(Address.of(current.body)):
            self._delete(key, current)
            return self._composed.changes[-1].address
        held = settled.stuck.get(key) if key not in settled.desired else None
        pending = (
            circumstances.pending or settled.pending.get(key) or (held.reason if held else None)
        )
        change, child = self._composed.write(key, current, desired, settled.is_legacy, pending)
        if child:
            old = (
                self._composed.stored_composite(key, current, self._fleet.before)
                if current
                else None
            )
            in_full = circumstances.in_full or change.has_changes
            self._follow(key, old, child, Circumstances(in_full, pending))
        return change.address

    def _delete(self, key: str, resource: Traced) -> None:
        if child := self._composed.delete(key, resource):
            Forecast(self._fleet, self._report, child, child).delete()

    def _conclude(
        self, verdict: Verdict, note: str | None = None, position: int | None = None
    ) -> None:
        """`position` puts it ahead of its nested composites, which conclude first."""
        findings = self._report.findings
        findings.secrets |= self._lookups.secrets | self._present.lookups.secrets
        composition = self._selection.name if self._selection else None
        self._report.owner(self._composite, composition, verdict, note, self._composed.changes)
        if position is not None:
            findings.owners.insert(position, findings.owners.pop())


def _outputs(settled: Settled) -> Iterator[tuple[str, Traced]]:
    yield from settled.desired.items()
    for key, held in settled.stuck.items():
        if key not in settled.desired and key not in settled.existing:
            yield key, held.resource
