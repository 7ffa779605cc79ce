"""Make the diagnostics that are about a plan as a whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from diffs.inputs.sides.files import SKIPPED
from diffs.inputs.submission import Unread
from diffs.model.diagnostic import Diagnostic, caused_by_edit
from diffs.model.wording import count, some_of
from diffs.planning.request import PlanInputs
from diffs.planning.scope_planner import ScopePlanner

_TWO_WAY: Final = (
    "A two-way merge cannot see removed fields: what the manifests no longer set is shown as "
    "staying. Compare with the previous revision, or use the server-side strategy."
)
_TWO_WAY_WITH_BASE: Final = (
    "A two-way merge cannot see removed fields by itself, so only those that the base had are "
    "shown as removed. It replaces lists whole and predicts no defaults or rejections."
)


def plan_notes(
    inputs: PlanInputs, scopes: Sequence[ScopePlanner], unread: Unread | None
) -> Iterator[Diagnostic]:
    yield from _of_the_inputs(inputs, unread)
    yield from unread.diagnostics if unread else ()
    yield from _of_unfollowed_pointers(inputs, scopes)
    world = scopes[0].world
    if not world.submitted and world.deleted and scopes[0].name is None:
        message = "The input holds no Kubernetes objects, so all of the base is deleted."
        yield Diagnostic("warning", "empty-input", message)
    if world.options.strategy == "two-way" and world.baseline_kind != "none":
        yield Diagnostic("warning", "two-way", _TWO_WAY_WITH_BASE if inputs.base else _TWO_WAY)
    elif world.baseline_kind in ("snapshot", "live") and not world.options.field_manager:
        message = f"Planned as field manager {world.field_manager}; --field-manager sets another."
        yield Diagnostic("note", "field-manager", message)


def _of_the_inputs(inputs: PlanInputs, unread: Unread | None) -> Iterator[Diagnostic]:
    earlier = inputs.base.diagnostics if inputs.base else ()
    found = caused_by_edit(inputs.desired.diagnostics, earlier)
    yield from (one for one in found if _is_news(one, unread))
    for label, side in (("base", inputs.base), ("snapshot", inputs.current)):
        for one in side.diagnostics if side else ():
            is_own = one.code == SKIPPED and one not in inputs.desired.diagnostics
            if is_own and (side is inputs.current or _is_news(one, unread)):
                yield replace(one, message=f"In the {label}: {one.message}")
        for plan in side.terraform if side else ():
            message = f"A Terraform plan holds its own baseline, so the {label}'s is not used."
            yield Diagnostic("note", SKIPPED, message, None, plan.file)


def _is_news(found: Diagnostic, unread: Unread | None) -> bool:
    """With a base, a skipped file matters only if it changed, and then `unread` names it."""
    if unread is None or found.code != SKIPPED:
        return True
    return found.severity != "note" and found.file not in unread.unchanged


def _of_unfollowed_pointers(
    inputs: PlanInputs, scopes: Sequence[ScopePlanner]
) -> Iterator[Diagnostic]:
    by_name = {scope.name: scope for scope in scopes}
    edited: set[str] = set()
    unedited: dict[str, str] = {}
    for side in filter(None, (inputs.desired, inputs.base)):
        for found in side.unfollowed:
            pointer, scope = found.pointer, by_name.get(found.scope)
            name = f"{pointer.kind} {pointer.name}"
            if not (address := scope and scope.edited_address(found)):
                unedited.setdefault(name, found.reason)
            elif address not in edited:
                edited.add(address)
                message = f"What {name} deploys cannot be predicted: {found.reason}."
                origin = pointer.origin
                yield Diagnostic(
                    "error", "unknown-not-followed", message, address, origin.file, origin.line
                )
    if unedited:
        message = (
            f"What {count(len(unedited), 'unedited object')} would deploy is not shown "
            f"({some_of(list(unedited))}): {next(iter(unedited.values()))}."
        )
        yield Diagnostic("note", "not-followed", message)
