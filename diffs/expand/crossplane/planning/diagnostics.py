"""Writes the diagnostics about a composite: guesses, pending resources and ineffective edits."""

import re
from collections.abc import Iterator
from typing import Final

from diffs.expand.crossplane.api.managed_resources import is_managed
from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.controller.converge import Converged
from diffs.expand.crossplane.controller.lookups import has_labels
from diffs.expand.crossplane.controller.selection import Selection
from diffs.expand.crossplane.functions.run import RunDiagnostic
from diffs.expand.crossplane.planning.affected import NO_DEFINITION, has_crossplane_fields
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.findings import UnitReport
from diffs.expand.crossplane.planning.state_before import StateBefore, unknown_in_base
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.provenance import Cause
from diffs.model.resource import group_of
from diffs.model.values import same
from diffs.model.wording import capitalised

MISSED_EDITS: Final = (
    "Once resumed, it applies the edits that it missed. --base cannot show those; "
    "use --live or --current."
)
# Composite kinds start with X only by convention. That is enough to warn when an existing object
# changes.
_COMPOSITE_KIND: Final = re.compile(r"X[A-Z]")


def unknowns_of(
    converged: Converged, old_state: StateBefore, edits: Edits
) -> list[CompositionError]:
    """Returns why the result is only a best guess, in which case no deletion may be reported."""
    unknowns: list[CompositionError] = [old_state.unknown] if old_state.unknown else []
    for unknown in converged.unknowns:
        # A base revision has no statuses, so its templates always branch on unknown values.
        if not (edits.from_base and old_state.observed and unknown.code == "unknown-template"):
            unknowns.append(unknown)
    earlier = old_state.converged
    if old_state.missing and earlier and not edits.before.complete:
        unseen = earlier.desired.keys() - converged.desired.keys() - converged.existing.keys()
        for key in sorted(unseen - converged.still_held.keys()):
            message = f'resource "{key}" is no longer composed, and the snapshot does not have it'
            unknowns.append(UnpredictableError("resources", message))
    return unknowns


def diagnose_result(
    composite: Composite,
    converged: Converged,
    old_state: StateBefore,
    addresses: dict[str, str],
    changed: bool,
    edits: Edits,
    report: UnitReport,
) -> list[CompositionError]:
    """Adds the diagnostics of a planned composite, and returns what makes its result unknown.

    `addresses` maps each composition resource name to the address in the plan.
    """
    own = report.address_of(composite)
    guesses = [
        d for d in (*converged.unknowns, *converged.later_unknowns) if d.code != "unknown-resources"
    ]
    unsure = [] if converged.unknowns or guesses else _guesses_about_base(old_state, edits)
    if edits.from_base and old_state.converged and not (converged.unknowns or guesses or unsure):
        unsure = list(_hidden_edits(old_state.converged, converged))
    # An edit that shows no effect may lie in a branch that was not taken.
    is_hidden = not changed and bool(old_state.observed or unsure)
    diagnostics = [
        *_without_unedited(converged.diagnostics, old_state),
        *_held(converged),
        *_abandoned_and_missing(composite, converged, old_state),
    ]
    diagnostics += () if is_hidden else map(_assumed, [*guesses, *unsure])
    _add_diagnostics(diagnostics, addresses, own, report)
    hidden = [*(UnpredictableError("template", g.message, g.where) for g in guesses), *unsure]
    return list(hidden) if is_hidden else []


def _without_unedited(found: list[RunDiagnostic], old_state: StateBefore) -> list[RunDiagnostic]:
    """Drops "no effect" for a value that Crossplane already ignored before this change."""
    earlier = old_state.converged.diagnostics if old_state.converged else ()
    ignored = {(d.key, d.ignored_value) for d in earlier if d.code == NO_EFFECT}
    return [d for d in found if d.code != NO_EFFECT or (d.key, d.ignored_value) not in ignored]


def diagnose_deletion(
    composite: Composite, old_state: StateBefore, edits: Edits, report: UnitReport
) -> None:
    diagnostics = list(map(_assumed, _guesses_about_base(old_state, edits)))
    _add_diagnostics(diagnostics, {}, report.address_of(composite), report)


def diagnose_selection(
    old: Composite,
    new: Composite,
    old_state: StateBefore,
    later: Selection,
    edits: Edits,
    report: UnitReport,
) -> None:
    address, earlier = report.address_of(new), old_state.selection
    was_manual = old.is_manual and earlier is not None and not earlier.pin
    if edits.from_base and (old_state.was_paused or (was_manual and not later.pin)):
        report.add_diagnostic("warning", "assumed", MISSED_EDITS, address, new.xr.origin())
    before, after = (side.setting("compositionSelector", "matchLabels") for side in (old, new))
    if before != after and later.content and not has_labels(later.content, after):
        message = (
            f'The new compositionSelector has no effect: Composition "{later.name}" '
            "stays selected until compositionRef names another Composition."
        )
        report.add_diagnostic("warning", NO_EFFECT, message, address, new.xr.origin())


def _guesses_about_base(old_state: StateBefore, edits: Edits) -> list[UnpredictableError]:
    """Returns why the composite may have resources that could not be derived from the base."""
    earlier = old_state.converged if edits.from_base else None
    return [
        unknown_in_base("in the base revision, ", unknown)
        for unknown in ((*earlier.unknowns, *earlier.later_unknowns) if earlier else ())
    ]


def _hidden_edits(old: Converged, new: Converged) -> Iterator[UnpredictableError]:
    """Yields the steps that now treat an unknown value in another way, which may not show."""
    for step, logic in (old.hidden_logic | new.hidden_logic).items():
        before, after = (side.hidden_logic.get(step) for side in (old, new))
        if not same(before and before.content(), after and after.content()):
            message = (
                f'the edit may change what step "{step}" makes of a value that only the cluster '
                "has, such as a status (--live and --current have it)"
            )
            yield UnpredictableError("template", message, logic.where)


def _assumed(guess: CompositionError) -> RunDiagnostic:
    message = f"{guess}, so the real result may differ from what is shown"
    return RunDiagnostic("warning", "assumed", message, guess.where)


def _add_diagnostics(
    diagnostics: list[RunDiagnostic], addresses: dict[str, str], own: str, report: UnitReport
) -> None:
    for severity, code, message, where, key, _ in dict.fromkeys(diagnostics):
        sentence = f"{capitalised(message)}."
        report.add_diagnostic(severity, code, sentence, addresses.get(key or "", own), where)


def diagnose_leaf(change: Change, edits: Edits, report: UnitReport) -> None:
    """Warns if a changed composed resource may be a claim or composite that is not followed."""
    if not change.has_changes:
        return
    sides = [side for side in (change.before, change.after) if side]
    if edits.after.definition(group_of(str(change.api_version)), change.kind):
        reason = "topoplan does not follow composed claims"
    elif any(map(has_crossplane_fields, sides)) or (
        change.before and _COMPOSITE_KIND.match(change.kind) and not is_managed(change.before)
    ):
        reason = NO_DEFINITION
    else:
        return
    message = f"What this {change.kind} itself composes is not shown: {reason}."
    where = Cause(change.origin.file, change.origin.line)
    report.add_diagnostic("warning", "not-followed", message, change.address, where)


def _held(converged: Converged) -> list[RunDiagnostic]:
    diagnostics = []
    for key, held in (converged.first_held | converged.still_held).items():
        if key in converged.existing or (key in converged.desired and key in converged.still_held):
            effect = "so this step leaves the resource as it is"
        elif key in converged.still_held:
            effect = "and nothing in this plan supplies the value, so the resource stays pending"
        else:
            effect = "so the resource is pending until the value is known"
        diagnostics.append(
            RunDiagnostic("warning", "pending", f"{held.reason}, {effect}", held.where, key)
        )
    return diagnostics


def _abandoned_and_missing(
    composite: Composite, converged: Converged, old_state: StateBefore
) -> list[RunDiagnostic]:
    where = composite.xr.origin()
    diagnostics = [
        RunDiagnostic(
            "warning",
            "abandoned",
            f'resource "{key}" changes its kind, so its {resource.body["kind"]} is left behind',
            where,
            key,
        )
        for key, resource in converged.abandoned.items()
    ]
    paired = set(converged.existing.values())
    for resource in old_state.observed.values():
        if resource not in paired:
            message = (
                f"unnamed resources pair by position, so its last {resource.body['kind']} "
                "is left behind, and not deleted"
            )
            diagnostics.append(RunDiagnostic("warning", "abandoned", message, where))
    for address in () if old_state.lookup.complete else old_state.missing:
        message = f"its resource {address} is not in the snapshot, so the plan assumes it is gone"
        diagnostics.append(RunDiagnostic("warning", "resource-missing", message, where))
    return diagnostics
