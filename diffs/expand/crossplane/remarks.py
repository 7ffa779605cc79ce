"""What a reviewer is told about a composite besides its changes."""

from diffs.expand.crossplane.composite import Composite
from diffs.expand.crossplane.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.fleet import Fleet
from diffs.expand.crossplane.functions.run import Remark
from diffs.expand.crossplane.present import Present
from diffs.expand.crossplane.report import Report
from diffs.expand.crossplane.settling import Settled
from diffs.expand.crossplane.subjects import NO_DEFINITION, has_own_fields
from diffs.model.change import Change
from diffs.model.provenance import Cause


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
    report: Report,
) -> list[CompositionError]:
    """`addresses` are by composition resource name. Returns what makes the result unknown."""
    own = report.address_of(composite)
    guesses = [d for d in (*settled.doubts, *settled.later_doubts) if d.code != "unknown-resources"]
    # An edit that shows no effect may lie in a branch that was not taken.
    hidden = guesses if present.observed and not changed else []
    remarks = [*settled.remarks, *_held(settled), *_leftovers(composite, settled, present)]
    for guess in () if hidden else guesses:
        message = f"{guess}, so the real result may differ from what is shown"
        remarks.append(Remark("warning", "assumed", message, guess.where))
    for severity, code, message, where, key in dict.fromkeys(remarks):
        sentence = f"{message[:1].upper()}{message[1:]}."
        report.say(severity, code, sentence, addresses.get(key or "", own), where)
    return [UnpredictableError("template", guess.message, guess.where) for guess in hidden]


def remark_on_leaf(change: Change, report: Report) -> None:
    """A composed resource that is not followed any further may be a composite all the same."""
    if change.has_changes and any(map(has_own_fields, (change.before, change.after))):
        message = f"What this {change.kind} composes in turn is not shown: {NO_DEFINITION}."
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
