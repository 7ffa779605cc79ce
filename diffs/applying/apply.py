"""Apply an approved plan: plan again, and write only if the effect is still the approved one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Final, cast

from diffs.applying.execution import Execution
from diffs.applying.journal import ApplyResult, ApplyStatus, Journal, Step, StepAction, StepState
from diffs.applying.work import Agenda, Work, agenda_for
from diffs.assess.redaction.redact import Redactor
from diffs.kube.connection import Connection
from diffs.kube.live import LiveCluster
from diffs.kube.upload import Upload
from diffs.kube.writer import PartialError, UnknownFateError
from diffs.merge.emulated import EmulatedApply
from diffs.model.baseline import Store
from diffs.model.errors import TopoplanError
from diffs.model.plan import Plan
from diffs.model.wording import count
from diffs.planning.planner import Planner
from diffs.planning.request import PlanInputs, PlanOptions

_FORGOTTEN: Final = "It stays in the cluster, and is no longer managed."
_NO_WORK: Final = ("unchanged", "forget")


def apply_plan(
    inputs: PlanInputs,
    options: PlanOptions,
    connection: Connection,
    *,
    effect: str,
    key: bytes,
    journal: Journal,
) -> ApplyResult:
    """Apply if the effect digest under `key` is `effect`. A TopoplanError means no write."""
    again = _Replan(inputs, options, connection)
    if refusal := again.refusal(effect, key):
        return refusal
    world, plan, works, mask = again.world, again.plan, again.agenda.works, again.mask
    emulated = EmulatedApply(world.catalog.schemas, world.before)
    execution = Execution(
        connection, world.submitted, None if options.strategy == "two-way" else emulated
    )
    bodies = [*(r.body for r in world.submitted), *filter(None, (w.original for w in works))]
    scrub = Redactor(again.findings, bodies).scrubber.message
    run = _Run(execution, again.agenda, lambda step: journal(mask(step)), scrub)
    run.run()
    steps = mask(tuple(run.steps.values()))
    checks = tuple(mask(replace(c, message=scrub(c.message))) for c in execution.read_back())
    return ApplyResult(*_conclusion(plan, steps), plan, steps, checks)


def why_not_apply(
    inputs: PlanInputs, options: PlanOptions, connection: Connection, *, effect: str, key: bytes
) -> ApplyResult | None:
    """Give the refusal that `apply_plan` would give now, if any, without writing."""
    return _Replan(inputs, options, connection).refusal(effect, key)


class _Replan:
    """The plan as it is now, and the writes that it calls for."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions, connection: Connection) -> None:
        live = replace(inputs, current=None, cluster=LiveCluster(connection))
        self._planner = planner = Planner(live, options)
        self.world = planner.world
        self._parts = [planner.run()]
        self.plan = planner.finish(self._parts)
        self.findings = planner.join(self._parts)
        own = [c for c in self.findings.changes if c.scope == inputs.desired.home]
        self.agenda = agenda_for(self.world, own)
        self.mask = planner.hash_mask(self.findings).everywhere

    def refusal(self, effect: str, key: bytes) -> ApplyResult | None:
        if self._planner.digests(self._parts, key).effect != effect:
            message = "The effect is no longer the approved one. Nothing was written."
            return ApplyResult("stale", message, self.plan)
        if obstacle := _obstacle(self.plan, self.agenda.works, self.world.submitted):
            return ApplyResult("failed", f"{self.mask(obstacle)} Nothing was written.", self.plan)
        return None


def _obstacle(plan: Plan, works: Sequence[Work], submitted: Store) -> str | None:
    if plan.has_errors:
        return "The plan has a rejection, a conflict or another error."
    return next(_unsafe(works, submitted), None)


def _unsafe(works: Sequence[Work], submitted: Store) -> Iterator[str]:
    for work in works:
        address = work.change.address
        if work.change.fidelity == "unknown":
            yield f"{address} cannot be read, so no write to it can be checked."
        if work.is_incomplete or (work.change.action == "delete" and work.original is None):
            yield (
                f"{address} has a value that is encrypted or known only after apply, so only the "
                "tool that fills in the value can apply it."
            )
    deleted = Upload(Store(work.resource for work in works if work.change.deletes_object))
    for kept in submitted.by_address:
        if holder := deleted.namespace_of(kept) or deleted.definition_of(kept):
            yield f"Deleting {holder.address} would also delete {kept}, which the plan keeps."


class _Run:
    """Carries out an agenda, and journals each step before and after it is taken."""

    def __init__(
        self, execution: Execution, agenda: Agenda, journal: Journal, scrub: Callable[[str], str]
    ) -> None:
        self._execution, self._agenda = execution, agenda
        self._journal, self._scrub = journal, scrub
        changes = [*(work.change for work in agenda.works), *agenda.left]
        self.steps = {
            change.address: Step(position, change.address, cast(StepAction, change.action))
            for position, change in enumerate(changes)
        }

    def run(self) -> None:
        for step in self.steps.values():
            self._journal(step)
        for change in self._agenda.left:
            why = f"{change.applied_by} applies this change." if change.applied_by else _FORGOTTEN
            self._record(change.address, "skipped", why)
        if not all(map(self._perform, self._agenda.writes)):
            return
        for stage in self._agenda.deletions:
            if not all(map(self._perform, stage)):
                return
            remaining = self._execution.await_deletions(stage)
            for address, why in remaining.items():
                self._record(address, "partial", why)
            if remaining:
                return

    def _perform(self, work: Work) -> bool:
        self._record(work.change.address, "started")
        state, message = _attempt(self._execution, work)
        self._record(work.change.address, state, message)
        return state == "written"

    def _record(self, address: str, state: StepState, message: str = "") -> None:
        self.steps[address] = replace(
            self.steps[address], state=state, message=self._scrub(message)
        )
        self._journal(self.steps[address])


def _attempt(execution: Execution, work: Work) -> tuple[StepState, str]:
    try:
        execution.perform(work)
    except UnknownFateError as error:
        return "unknown", f"The write was sent, and may have happened: {error}"
    except PartialError as error:
        return "partial", str(error)
    except TopoplanError as error:
        return "failed", str(error)
    return "written", ""


def _conclusion(plan: Plan, steps: Sequence[Step]) -> tuple[ApplyStatus, str]:
    own = [step for step in steps if step.state != "skipped"]
    written = sum(step.state == "written" for step in own)
    tally = f"{written:,} of {count(len(own), 'object')} written."
    if stopped := next((step for step in own if step.state != "written"), None):
        message = f"Stopped at {stopped.address}, with {tally} {stopped.message}"
        if (stopped.action, stopped.state) != ("delete", "partial"):
            return "failed", message
        if any(step.state == "pending" for step in own):
            message += " The later deletions were held back, since its controller may need them."
        return "partial", f"{message} Once it has gone, plan again."
    message = tally if own else "There was nothing to write."
    if followed := sum(bool(c.applied_by) and c.action not in _NO_WORK for c in plan.changes):
        message += f" Flux or Argo CD applies {count(followed, 'other change')}."
    if any(change.origin.by == "terraform" and change.is_notable for change in plan.changes):
        advice = "The uploaded Terraform plan was not applied: apply it with Terraform."
        return "partial", f"{message} {advice}"
    return "done", message
