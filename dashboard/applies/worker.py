"""Runs one apply: takes the target's lock, calls the engine, and stores what it reports."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.applies.models import STALE, WROTE, Apply, JournalEntry, StepState
from dashboard.applies.services import set_apply_state, why_not_now
from dashboard.applies.terraform import apply_saved
from dashboard.core.errors import ConflictError
from dashboard.core.fields import storable
from dashboard.core.jobs.models import UNFINISHED
from dashboard.plans.inputs.planner_inputs import digest_key, stored_inputs
from dashboard.plans.lifecycle import log
from dashboard.plans.models import ApplyState, Plan
from dashboard.plans.results import stored_changes
from dashboard.reviews import events
from dashboard.reviews.differences import MOST_SHOWN, differences
from dashboard.reviews.standing import standing_of
from dashboard.targets.baseline import connect
from dashboard.webhooks.models import Event
from diffs.applying.apply import apply_plan, why_not_apply
from diffs.applying.journal import ApplyResult, Step
from diffs.kube.connection import Connection
from diffs.model.errors import TopoplanError
from diffs.model.wording import count
from diffs.planning.request import PlanInputs, PlanOptions

_WAIT_SECONDS = 1
_BATCH = 500


def run_apply(apply: Apply) -> None:
    if not _take_lock(apply):
        apply.defer(_WAIT_SECONDS)
        return
    plan = _still_allowed(apply)
    connection = connect(plan.target) if plan.target else None
    assert connection is not None
    inputs, options = stored_inputs(plan)
    if plan.workspace:
        _apply_with_terraform(apply, plan, inputs, options, connection)
    else:
        _store(apply, _write_manifests(apply, plan, inputs, options, connection))


def _write_manifests(
    apply: Apply, plan: Plan, inputs: PlanInputs, options: PlanOptions, connection: Connection
) -> ApplyResult:
    journal = _Journal(apply)
    return apply_plan(
        inputs, options, connection, effect=plan.effect_digest, key=digest_key(), journal=journal
    )


def _apply_with_terraform(
    apply: Apply, plan: Plan, inputs: PlanInputs, options: PlanOptions, connection: Connection
) -> None:
    """Apply the Terraform plan and then the manifests, after checking that both can be applied."""
    has_manifests = bool(inputs.desired.resources or inputs.base)
    refusal = partial(why_not_apply, effect=plan.effect_digest, key=digest_key())
    if has_manifests and (result := refusal(inputs, options, connection)):
        _store(apply, result)
        return
    status, message = apply_saved(apply, plan, inputs.desired, partial(_still_allowed, apply))
    if not has_manifests:
        _finish(apply, status, message=message)
    elif status != "done":
        _finish(apply, status, message=f"{message} No manifest was written.")
    else:
        try:
            result = _write_manifests(apply, plan, inputs, options, connection)
        except (TopoplanError, ConflictError) as error:
            raise ConflictError(f"{message} As for the manifests: {error}") from None
        _store(apply, _after_terraform(result, message))


def _after_terraform(result: ApplyResult, message: str) -> ApplyResult:
    """Reword the manifests' result. Terraform has run, so its plan is neither left nor stale."""
    if result.has_stopped:
        message += f" As for the manifests: {result.message}"
        return replace(
            result, status="failed" if result.status == STALE else result.status, message=message
        )
    written = sum(step.state == "written" for step in result.steps)
    message += f" Of the manifests, {count(written, 'object')} written."
    return replace(result, status="done", message=message)


def _take_lock(apply: Apply) -> bool:
    """Applies to one target run one at a time, in the order in which they were started."""
    if Apply.objects.filter(target=apply.target, status__in=UNFINISHED, pk__lt=apply.pk).exists():
        return False
    try:
        with apply.holding():
            apply.held().update(locks_target=True)
    except IntegrityError:
        return False
    return True


def _still_allowed(apply: Apply) -> Plan:
    """Read the plan again, since it may have been rejected while the apply waited or planned."""
    plan = Plan.objects.select_related("target").get(pk=apply.plan_id)
    if reason := why_not_now(plan, standing_of(plan)):
        raise ConflictError(f"{reason} Nothing was written.")
    return plan


class _Journal:
    """Commits each step while this worker holds the lease. Losing the lease stops the writes."""

    def __init__(self, apply: Apply) -> None:
        self._apply = apply
        self._unsaved: list[JournalEntry] = []
        self._first = apply.journal.count()  # Terraform's entries come before these.

    def __call__(self, step: Step) -> None:
        if step.state == "pending":
            self._unsaved.append(
                JournalEntry(
                    apply=self._apply,
                    position=self._first + step.position,
                    address=storable(step.address),
                    action=step.action,
                    state=step.state,
                )
            )
            return
        with self._apply.holding():
            if self._unsaved:
                _still_allowed(self._apply)
                JournalEntry.objects.bulk_create(self._unsaved, _BATCH)
                self._unsaved = []
            self._apply.journal.filter(position=self._first + step.position).update(
                state=step.state, message=storable(step.message), at=timezone.now()
            )


def _store(apply: Apply, result: ApplyResult) -> None:
    found = []
    if result.status == STALE:
        compared = differences(stored_changes(apply.plan), result.plan.changes)
        found = [difference.to_json() for difference in islice(compared, MOST_SHOWN + 1)]
    checks = {storable(check.address): check for check in result.checks}
    entries = [entry for entry in apply.journal.all() if entry.address in checks]
    for entry in entries:
        entry.matches = checks[entry.address].matches
        entry.message = entry.message or storable(checks[entry.address].message)
    with apply.holding():
        JournalEntry.objects.bulk_update(entries, ["matches", "message"], _BATCH)
        message = storable(result.message)
        _finish(apply, result.status, message=message, matches=result.matches, differences=found)


def _finish(apply: Apply, status: str, **fields: object) -> None:
    with apply.holding():
        apply.finish(status, **fields)
        if status == "done":
            Plan.objects.filter(pk=apply.plan_id).update(applied_at=apply.finished_at)
        wrap_up(apply)


def wrap_up(apply: Apply) -> None:
    """Close the journal and report the result, in the transaction that ends the apply.

    This also runs when the apply's worker has died.
    """
    apply.journal.filter(state=StepState.STARTED).update(state=StepState.UNKNOWN)
    apply.journal.filter(state=StepState.PENDING).update(state=StepState.SKIPPED)
    steps = list(apply.journal.values_list("address", "state"))
    facts = {"apply": apply.pk, "matches": apply.matches, "steps": Counter(s for _, s in steps)}
    touched = {address: state for address, state in steps if state != StepState.SKIPPED}
    actor, plan = apply.started_by.username, Plan.objects.get(pk=apply.plan_id)
    written = JournalEntry.objects.filter(apply__plan=plan, state__in=WROTE)
    set_apply_state(plan, _state_after(apply, has_written=written.exists()))
    if apply.status in ("failed", STALE):
        _mention_earlier_writes(apply, written.exclude(apply=apply))
    log(actor, f"apply.{apply.status}", plan, apply.outcome, journal=touched, **facts)
    ending = {"status": apply.status, "message": apply.outcome, **facts}
    events.notify(Event.APPLIED, plan, standing_of(plan), by=actor, result=ending)


def _state_after(apply: Apply, *, has_written: bool) -> ApplyState:
    """Sum up all attempts. A later one that wrote nothing does not undo an earlier one's writes."""
    if apply.status == "done":
        return ApplyState.DIFFERS if apply.matches is False else ApplyState.APPLIED
    if apply.is_manifests_only:
        return ApplyState.MANIFESTS_ONLY
    if has_written:
        return ApplyState.PARTLY
    return ApplyState.STALE if apply.status == STALE else ApplyState.FAILED


def _mention_earlier_writes(apply: Apply, earlier: QuerySet[JournalEntry]) -> None:
    if objects := earlier.values("address").distinct().count():
        outcome = apply.outcome.replace("Nothing was written.", "This attempt wrote no object.")
        outcome += f" An earlier attempt wrote, or may have written, {count(objects, 'object')}."
        column = "error" if apply.error else "message"
        setattr(apply, column, outcome)
        apply.save(update_fields=[column])
