"""What happens to one composite's resources, and to the composites nested in it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Final

from diffs.expand.crossplane.applying import Write, fidelity_of, manager_of, predict
from diffs.expand.crossplane.catalog import Catalog
from diffs.expand.crossplane.climbing import StatusChange, same_changes, status_change
from diffs.expand.crossplane.composite import MAX_DEPTH, Composite, is_paused
from diffs.expand.crossplane.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.fleet import Fleet
from diffs.expand.crossplane.labels import GROUP
from diffs.expand.crossplane.nesting import is_made_up, nested, undefined
from diffs.expand.crossplane.observing import controller_of, is_reference_to
from diffs.expand.crossplane.present import present_of
from diffs.expand.crossplane.reconciling import Reconciler
from diffs.expand.crossplane.remarks import doubts_about, remark_on, remark_on_leaf
from diffs.expand.crossplane.report import Report, Subject
from diffs.expand.crossplane.selection import Selection, select
from diffs.expand.crossplane.settling import Settled, settle
from diffs.expand.crossplane.surroundings import Lookups
from diffs.expand.crossplane.traced import Traced
from diffs.expand.crossplane.unknowns import as_sent
from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.errors import UnreadableError
from diffs.model.fleet import Verdict
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, without_server_fields
from diffs.model.values import Object, dig, same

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
        self._changes: list[Change] = []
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
        self._conclude("deleted")

    def apply(self, circumstances: Circumstances) -> None:
        try:
            self._selection = select(self._composite, self._fleet.after, self._present.selection)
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
        old, earlier, selection = self._old, self._present.selection, self._selection
        if old is None or self._given or not same(_as_input(old), _as_input(self._composite)):
            return False
        if selection is None or earlier is None:
            return selection is None and earlier is None
        if selection.name != earlier.name or selection.pin != earlier.pin:
            return bool(selection.pin) and selection.content is earlier.content
        if not selection.pin and self._fleet.edits_composition(selection.name):
            return False
        content = selection.content or self._fleet.after.compositions.get(selection.name)
        if known and self._present.settled:
            used = self._lookups.used | self._present.lookups.used
            deleted = self._fleet.world.deleted
            return not any(self._fleet.changes(address) or address in deleted for address in used)
        return content is None or not self._fleet.may_read_edits(content)

    def _give_up(self, error: CompositionError) -> None:
        if self._is_idle(known=False):
            self._leave("unaffected")
        else:
            self._leave(self._report.fail(self._composite, error), error.message)

    def _leave(self, verdict: Verdict, note: str | None = None) -> None:
        """Its resources stay as they are, but a nested composite is reconciled on its own."""
        self._conclude(verdict, note)
        for key, resource in self._present.observed.items():
            self._leave_nested(key, resource)

    def _leave_nested(self, key: str, resource: Traced) -> None:
        old = self._stored_composite(key, resource, self._fleet.before)
        if self._fleet.edited and (new := self._stored_composite(key, resource, self._fleet.after)):
            self._follow(key, old, new, Circumstances(in_full=False))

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
            key: self._write(key, resource, settled, circumstances).address
            for key, resource in _outputs(settled)
        }
        for key in settled.stuck.keys() & settled.existing.keys() - settled.desired.keys():
            self._leave_nested(key, settled.existing[key])
        changed = any(change.action != "unchanged" for change in self._changes)
        if not idle:
            if self._old is not None:
                self.status = status_change(self._old, present, settled, self._fleet.from_base)
            doubts += remark_on(self._composite, settled, present, addresses, changed, self._report)
        verdict: Verdict = (
            "created" if self._old is None else "changed" if changed else "unaffected"
        )
        for doubt in doubts:
            verdict = self._report.fail(self._composite, doubt)
        self._conclude(verdict)
        owners = self._report.findings.owners
        owners.insert(position, owners.pop())

    def _write(
        self, key: str, desired: Traced, settled: Settled, circumstances: Circumstances
    ) -> Change:
        composite, fleet = self._composite, self._fleet
        is_kept = key in settled.existing and key not in settled.deleted | settled.abandoned
        current = settled.existing[key] if is_kept else None
        earlier = self._earlier(current)
        body, made_up = as_sent(desired.body), is_made_up(desired.body, composite.lineage)
        stored, refusal = self._stored(current), None
        if current is None and not made_up:
            stored, refusal = self._namesake(body)
        manager = manager_of(stored, _field_manager(composite))
        previous = as_sent(earlier.body) if earlier else None
        outcome = predict(Write(stored, body, previous, manager, settled.is_legacy), fleet.world)
        if refusal:
            outcome = replace(outcome, error=refusal)
        held = settled.stuck.get(key) if key not in settled.desired else None
        pending = (
            circumstances.pending or settled.pending.get(key) or (held.reason if held else None)
        )
        subject = Subject(body, composite, key, earlier or current, desired, made_up)
        change = self._report.change(subject, outcome, pending)
        self._changes.append(change)
        if outcome.error is None and outcome.after is not None:
            applied = desired.with_body(as_stored(outcome.after, stored))
            if new := nested(applied, made_up, composite.lineage.below(key), fleet.after):
                old = self._stored_composite(key, current, fleet.before) if current else None
                in_full = circumstances.in_full or change.has_changes
                self._follow(key, old, new, Circumstances(in_full, pending))
            else:
                remark_on_leaf(change, self._report)
        return change

    def _delete(self, key: str, resource: Traced) -> None:
        stored = self._stored(resource) or {}
        made_up = is_made_up(resource.body, self._composite.lineage)
        subject = Subject(
            stored, self._composite, key, self._earlier(resource) or resource, None, made_up
        )
        outcome = Outcome(
            without_server_fields(stored), None, fidelity_of(stored, self._fleet.world)
        )
        change = self._report.change(subject, outcome)
        self._changes.append(change)
        lineage = self._composite.lineage
        old = self._stored_composite(key, resource, self._fleet.before)
        if old is None and lineage.depth < MAX_DEPTH:
            old = undefined(resource, lineage.below(key))
        if old:
            Forecast(self._fleet, self._report, old, old).delete()
        else:
            remark_on_leaf(change, self._report)

    def _earlier(self, resource: Traced | None) -> Traced | None:
        """What the old Composition makes of an existing resource."""
        settled = self._present.settled
        if resource is None or settled is None:
            return None
        paired = settled.observed if self._fleet.from_base else settled.existing
        return next((settled.desired.get(k) for k, r in paired.items() if r is resource), None)

    def _stored(self, resource: Traced | None) -> Object | None:
        if resource is None or not self._fleet.from_base:
            return resource.body if resource else None
        return as_sent((self._earlier(resource) or resource).body)

    def _stored_composite(self, key: str, resource: Traced, catalog: Catalog) -> Composite | None:
        lineage = self._composite.lineage
        if lineage.depth >= MAX_DEPTH:
            return None
        stored = (self._earlier(resource) or resource).with_body(self._stored(resource))
        return nested(stored, is_made_up(resource.body, lineage), lineage.below(key), catalog)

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

    def _conclude(self, verdict: Verdict, note: str | None = None) -> None:
        self._report.findings.secrets |= self._lookups.secrets | self._present.lookups.secrets
        composition = self._selection.name if self._selection else None
        self._report.owner(self._composite, composition, verdict, note, self._changes)


def _outputs(settled: Settled) -> Iterator[tuple[str, Traced]]:
    yield from settled.desired.items()
    for key, held in settled.stuck.items():
        if key not in settled.desired and key not in settled.existing:
            yield key, held.resource


def _as_input(composite: Composite) -> list[object]:
    metadata = composite.metadata
    return [composite.xr.body.get("spec"), metadata["labels"], metadata.get("annotations")]


def as_stored(after: Object, stored: Object | None) -> Object:
    """An outcome with the parts that comparisons leave out."""
    uid = dig(stored, "metadata", "uid")
    status = {"status": stored["status"]} if stored and "status" in stored else {}
    return after | {"metadata": after["metadata"] | ({"uid": uid} if uid else {})} | status


def _field_manager(composite: Composite) -> str:
    address = composite.address
    digest = sha256(f"{address.name}{address.kind}.{address.group}".encode()).hexdigest()
    return f"{GROUP}/composed/{digest}"
