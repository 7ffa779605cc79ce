"""What a reviewer is told about a composite besides its changes."""

import re
from typing import Final

from diffs.expand.crossplane.api.managed_resources import is_managed
from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.controller.converge import Settled
from diffs.expand.crossplane.controller.lookups import has_labels
from diffs.expand.crossplane.controller.selection import Selection
from diffs.expand.crossplane.functions.run import Remark
from diffs.expand.crossplane.planning.affected import NO_DEFINITION, has_own_fields
from diffs.expand.crossplane.planning.edits import Fleet
from diffs.expand.crossplane.planning.findings import Report
from diffs.expand.crossplane.planning.state_before import Present, about_base
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.provenance import Cause
from diffs.model.resource import group_of
from diffs.model.wording import capitalised

MISSED_EDITS: Final = (
    "It now catches up with any earlier edits that it was held back from. A base revision does "
    "not tell them, so plan against a cluster or a snapshot to see what they do."
)
# By convention only, which is reason enough to warn where something exists and may be lost.
_COMPOSITE_KIND: Final = re.compile(r"X[A-Z]")


def doubts_about(settled: Settled, present: Present, fleet: Fleet) -> list[CompositionError]:
    """Reasons why the result is only a best guess, which must not be read as a deletion."""
    doubts: list[CompositionError] = [present.doubt] if present.doubt else []
    for doubt in settled.doubts:
        # A base revision tells no status, so its templates always branch on the unknown.
        if not (fleet.from_base and present.observed and doubt.code == "unknown-template"):
            doubts.append(doubt)
    earlier = present.settled
    if present.missing and earlier and not fleet.before.complete:
        unseen = earlier.desired.keys() - settled.desired.keys() - settled.existing.keys()
        for key in sorted(unseen - settled.stuck.keys()):
            message = f'resource "{key}" is no longer composed, and the snapshot does not have it'
            doubts.append(UnpredictableError("resources", message))
    return doubts


def remark_on(
    composite: Composite,
    settled: Settled,
    present: Present,
    addresses: dict[str, str],
    changed: bool,
    fleet: Fleet,
    report: Report,
) -> list[CompositionError]:
    """`addresses` are by composition resource name. Returns what makes the result unknown."""
    own = report.address_of(composite)
    guesses = [d for d in (*settled.doubts, *settled.later_doubts) if d.code != "unknown-resources"]
    unsure = [] if settled.doubts or guesses else _guesses_about_base(present, fleet)
    # An edit that shows no effect may lie in a branch that was not taken.
    is_hidden = not changed and bool(present.observed or unsure)
    remarks = [*settled.remarks, *_held(settled), *_leftovers(composite, settled, present)]
    remarks += () if is_hidden else map(_assumed, [*guesses, *unsure])
    _say(remarks, addresses, own, report)
    hidden = [*(UnpredictableError("template", g.message, g.where) for g in guesses), *unsure]
    return list(hidden) if is_hidden else []


def remark_on_deletion(
    composite: Composite, present: Present, fleet: Fleet, report: Report
) -> None:
    remarks = list(map(_assumed, _guesses_about_base(present, fleet)))
    _say(remarks, {}, report.address_of(composite), report)


def remark_on_selection(
    old: Composite, new: Composite, present: Present, later: Selection, fleet: Fleet, report: Report
) -> None:
    address, earlier = report.address_of(new), present.selection
    was_manual = old.is_manual and earlier is not None and not earlier.pin
    if fleet.from_base and (present.was_paused or (was_manual and not later.pin)):
        report.say("warning", "assumed", MISSED_EDITS, address, new.xr.origin())
    before, after = (side.setting("compositionSelector", "matchLabels") for side in (old, new))
    if before != after and later.content and not has_labels(later.content, after):
        message = (
            f'Its new compositionSelector has no effect: it keeps Composition "{later.name}" '
            "until compositionRef names another."
        )
        report.say("warning", NO_EFFECT, message, address, new.xr.origin())


def _guesses_about_base(present: Present, fleet: Fleet) -> list[UnpredictableError]:
    """Why it may have resources that were not worked out from the base revision."""
    earlier = present.settled if fleet.from_base else None
    return [
        about_base("in the base revision, ", doubt)
        for doubt in ((*earlier.doubts, *earlier.later_doubts) if earlier else ())
    ]


def _assumed(guess: CompositionError) -> Remark:
    message = f"{guess}, so the real result may differ from what is shown"
    return Remark("warning", "assumed", message, guess.where)


def _say(remarks: list[Remark], addresses: dict[str, str], own: str, report: Report) -> None:
    for severity, code, message, where, key in dict.fromkeys(remarks):
        sentence = f"{capitalised(message)}."
        report.say(severity, code, sentence, addresses.get(key or "", own), where)


def remark_on_leaf(change: Change, fleet: Fleet, report: Report) -> None:
    """A composed resource that is not followed any further may be a composite all the same."""
    if not change.has_changes:
        return
    sides = [side for side in (change.before, change.after) if side]
    if fleet.after.definition(group_of(str(change.api_version)), change.kind):
        reason = "a composed claim is not followed"
    elif any(map(has_own_fields, sides)) or (
        change.before and _COMPOSITE_KIND.match(change.kind) and not is_managed(change.before)
    ):
        reason = NO_DEFINITION
    else:
        return
    message = f"What this {change.kind} composes in turn is not shown: {reason}."
    where = Cause(change.origin.file, change.origin.line)
    report.say("warning", "not-followed", message, change.address, where)


def _held(settled: Settled) -> list[Remark]:
    remarks = []
    for key, held in (settled.first_held | settled.stuck).items():
        if key in settled.existing or (key in settled.desired and key in settled.stuck):
            effect = "so this step leaves the resource as it is"
        elif key in settled.stuck:
            effect = "and nothing in this plan supplies that, so the resource stays pending"
        else:
            effect = "so the resource is pending until that is known"
        remarks.append(Remark("warning", "pending", f"{held.reason}, {effect}", held.where, key))
    return remarks


def _leftovers(composite: Composite, settled: Settled, present: Present) -> list[Remark]:
    where = composite.xr.origin()
    remarks = [
        Remark(
            "warning",
            "abandoned",
            f'resource "{key}" changes its kind, so its {resource.body["kind"]} is left behind',
            where,
            key,
        )
        for key, resource in settled.abandoned.items()
    ]
    paired = set(settled.existing.values())
    for resource in present.observed.values():
        if resource not in paired:
            message = (
                f"unnamed resources pair by position, so its last {resource.body['kind']} "
                "is left behind, and not deleted"
            )
            remarks.append(Remark("warning", "abandoned", message, where))
    for address in () if present.lookups.complete else present.missing:
        message = f"its resource {address} is not in the snapshot, and is taken not to exist"
        remarks.append(Remark("warning", "resource-missing", message, where))
    return remarks
