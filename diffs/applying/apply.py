"""Apply an approved plan: plan again, and write only if the effect is still the approved one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from diffs.applying.execution import Execution
from diffs.applying.journal import ApplyResult, ApplyStatus, Journal, Step, StepAction, StepState
from diffs.applying.order import stage_of
from diffs.applying.work import Work
from diffs.assess.redaction.redact import Redactor
from diffs.kube.connection import Connection
from diffs.kube.live import LiveCluster
from diffs.kube.upload import Upload
from diffs.kube.writer import PartialError, UnknownFateError
from diffs.merge.emulated import EmulatedApply
from diffs.model.baseline import Store
from diffs.model.errors import TopoplanError, UnreadableError
from diffs.model.plan import Plan
from diffs.model.wording import count
from diffs.planning.planner import Planner
from diffs.planning.request import PlanInputs, PlanOptions
from diffs.planning.world import PlanWorld


def apply_plan(
    inputs: PlanInputs,
    options: PlanOptions,
    connection: Connection,
    *,
    effect: str,
    key: bytes,
    journal: Journal,
) -> ApplyResult:
    """`effect` is the approved digest and `key` its key. A TopoplanError means no write."""
    again = _Replan(inputs, options, connection)
    if refusal := again.refusal(effect, key):
        return refusal
    world, plan, works, mask = again.world, again.plan, again.works, again.mask
    emulated = EmulatedApply(world.catalog.schemas, world.before)
    execution = Execution(
        connection, world.submitted, None if options.strategy == "two-way" else emulated
    )
    bodies = [*(r.body for r in world.submitted), *filter(None, (w.original for w in works))]
    scrub = Redactor(again.findings, bodies).scrubber.message
    steps = mask(_perform(execution, works, lambda step: journal(mask(step)), scrub))
    checks = tuple(mask(replace(c, message=scrub(c.message))) for c in execution.read_back())
    return ApplyResult(*_conclusion(plan, steps), plan, steps, checks)


def why_not_apply(
    inputs: PlanInputs, options: PlanOptions, connection: Connection, *, effect: str, key: bytes
) -> ApplyResult | None:
    """The refusal that `apply_plan` would give now, if any. It writes nothing."""
    return _Replan(inputs, options, connection).refusal(effect, key)


class _Replan:
    """The plan as it is now, and the writes that it calls for."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions, connection: Connection) -> None:
        live = replace(inputs, current=None, cluster=LiveCluster(connection))
        self._planner = planner = Planner(live, options)
        self.world = planner.world
        self.findings = planner.run()
        self.plan = planner.finish([self.findings])
        self.works = _works(self.world)
        self.mask = planner.hash_mask(self.findings).everywhere

    def refusal(self, effect: str, key: bytes) -> ApplyResult | None:
        if self._planner.digests([self.findings], key).effect != effect:
            message = "The effect is no longer the approved one. Nothing was written."
            return ApplyResult("stale", message, self.plan)
        if obstacle := _obstacle(self.plan, self.works, self.world.submitted):
            return ApplyResult("failed", f"{self.mask(obstacle)} Nothing was written.", self.plan)
        return None


def _works(world: PlanWorld) -> list[Work]:
    """Submitted objects that change, then deletions. What controllers derive is left to them."""
    writes = sorted(world.submitted, key=lambda resource: stage_of(resource.address))
    gone = (world.base.by_address[address] for address in world.deleted if world.base)
    deletions = sorted(gone, key=lambda resource: -stage_of(resource.address))
    works = []
    for resource in (*writes, *deletions):
        change = world.change(resource.address)
        if change is None or change.action == "unchanged":
            continue
        stored = None
        with suppress(UnreadableError):  # Such a change is an obstacle.
            stored = world.before.get(resource.address, resource.api_version)
        target = stored if stored and change.action == "delete" else resource
        original = stored.body if stored else None
        works.append(Work(change, target, original, world.patch_options(resource)))
    return works


def _obstacle(plan: Plan, works: Sequence[Work], submitted: Store) -> str | None:
    if plan.has_errors:
        return "The plan has a rejection, a conflict or another error."
    return next(_unsafe(works, submitted), None)


def _unsafe(works: Sequence[Work], submitted: Store) -> Iterator[str]:
    for work in works:
        if work.change.fidelity == "unknown":
            yield f"{work.change.address} cannot be read, so no write to it can be checked."
    deleted = Upload(Store(work.resource for work in works if work.change.action == "delete"))
    for address in submitted.by_address:
        if holder := deleted.namespace_of(address) or deleted.definition_of(address):
            yield f"Deleting {holder.address} would also delete {address}, which the plan keeps."


def _perform(
    execution: Execution, works: Sequence[Work], journal: Journal, scrub: Callable[[str], str]
) -> tuple[Step, ...]:
    steps = [
        Step(position, work.change.address, cast(StepAction, work.change.action))
        for position, work in enumerate(works)
    ]
    for step in steps:
        journal(step)
    for position, work in enumerate(works):
        journal(replace(steps[position], state="started"))
        state, message = _attempt(execution, work)
        steps[position] = replace(steps[position], state=state, message=scrub(message))
        journal(steps[position])
        if state != "written":
            break
    return tuple(steps)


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
    written = sum(step.state == "written" for step in steps)
    tally = f"{written:,} of {count(len(steps), 'object')} written."
    if stopped := next((step for step in steps if step.state != "written"), None):
        return "failed", f"Stopped at {stopped.address}, with {tally} {stopped.message}"
    message = tally if steps else "There was nothing to write."
    if any(change.origin.by == "terraform" and change.is_notable for change in plan.changes):
        advice = "The uploaded Terraform plan was not applied: apply it with Terraform."
        return "partial", f"{message} {advice}"
    return "done", message
