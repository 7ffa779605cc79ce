"""Apply an approved plan: plan again, and write only if the effect is still the approved one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from diffs.applying.execution import Execution
from diffs.applying.journal import ApplyResult, Journal, Step, StepAction, StepState
from diffs.applying.order import stage_of
from diffs.applying.work import Work
from diffs.assess.redaction import scrubber_for
from diffs.kube.connection import Connection
from diffs.kube.live import LiveCluster
from diffs.kube.upload import Upload
from diffs.kube.writer import PartialError, UnknownFateError
from diffs.merge.emulated import EmulatedApply
from diffs.model.baseline import Store
from diffs.model.errors import TopoplanError, UnreadableError
from diffs.model.findings import Findings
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
    planner, findings, plan = _plan_again(inputs, options, connection)
    if refusal := _refusal(planner, findings, plan, effect, key):
        return refusal
    world = planner.world
    works, mask = _works(world), planner.hash_mask(findings).everywhere
    emulated = EmulatedApply(world.catalog.schemas, world.before)
    execution = Execution(
        connection, world.submitted, None if options.strategy == "two-way" else emulated
    )
    bodies = [*(r.body for r in world.submitted), *filter(None, (w.original for w in works))]
    scrub = scrubber_for(findings, bodies).message
    steps = mask(_perform(execution, works, lambda step: journal(mask(step)), scrub))
    checks = tuple(mask(replace(c, message=scrub(c.message))) for c in execution.read_back())
    stopped = next((step for step in steps if step.state != "written"), None)
    written = sum(step.state == "written" for step in steps)
    tally = f"{written:,} of {count(len(steps), 'object')} written."
    if stopped is not None:
        message = f"Stopped at {stopped.address}, with {tally} {stopped.message}"
        return ApplyResult("failed", message, plan, steps, checks)
    message = tally if steps else "There was nothing to write."
    if any(change.origin.by == "terraform" and change.is_notable for change in plan.changes):
        message += " The uploaded Terraform plan was not applied: apply it with Terraform."
        return ApplyResult("partial", message, plan, steps, checks)
    return ApplyResult("done", message, plan, steps, checks)


def why_not_apply(
    inputs: PlanInputs, options: PlanOptions, connection: Connection, *, effect: str, key: bytes
) -> ApplyResult | None:
    """The refusal that `apply_plan` would give now, if any. It writes nothing."""
    return _refusal(*_plan_again(inputs, options, connection), effect, key)


def _plan_again(
    inputs: PlanInputs, options: PlanOptions, connection: Connection
) -> tuple[Planner, Findings, Plan]:
    planner = Planner(replace(inputs, current=None, cluster=LiveCluster(connection)), options)
    findings = planner.run()
    return planner, findings, planner.finish([findings])


def _refusal(
    planner: Planner, findings: Findings, plan: Plan, effect: str, key: bytes
) -> ApplyResult | None:
    if planner.digests([findings], key).effect != effect:
        message = "The effect is no longer the approved one. Nothing was written."
        return ApplyResult("stale", message, plan)
    if obstacle := _obstacle(plan, _works(planner.world), planner.world.submitted):
        message = f"{planner.hash_mask(findings).everywhere(obstacle)} Nothing was written."
        return ApplyResult("failed", message, plan)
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
