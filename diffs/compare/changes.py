"""A PatchHelper's outcome as a Change, with the diagnostics that go with it."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.compare.causes import FieldCauses
from diffs.compare.fields import field_changes
from diffs.model.change import Action, Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.findings import Findings
from diffs.model.merge_patch import make_merge_patch
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import dig


def describe_change(
    resource: Resource,
    outcome: Outcome,
    force_conflicts: bool = True,
    previous: Resource | None = None,
) -> Findings:
    """Describe what happens to `resource`: the applied object, or for a deletion the stored one.

    `previous` is the object in the base revision, which explains the fields that were removed.
    """
    address = resource.address
    flags = outcome.flags()
    change = Change(
        str(address),
        resource.api_version,
        address.kind,
        address.namespace,
        address.name,
        _action(outcome, has_changes=flags[0]),
        resource.origin,
        outcome.fidelity,
        *flags,
        conflicts=outcome.conflicts,
        error=outcome.error,
        applied_by=resource.applier.owner if resource.applier else None,
    )
    if change.action != "unchanged":
        change.before, change.after = outcome.before, outcome.after
        change.patch = make_merge_patch(outcome.before, outcome.after)
    if change.before is not None and change.after is not None:
        fields = field_changes(change.before, change.after)
        causes = FieldCauses(resource, previous)
        change.fields = tuple(replace(field, because=causes.of(field)) for field in fields)
        if change.action == "replace" and outcome.recreates:
            change.details["recreated"] = True
        elif change.action == "replace":
            change.details["previous_name"] = Address.of(change.before).name
    return Findings([change], diagnostics=list(_diagnostics(resource, outcome, force_conflicts)))


def _action(outcome: Outcome, has_changes: bool) -> Action:
    if outcome.error is not None:
        return "rejected"
    if outcome.after is None:
        return "delete"
    if outcome.recreates:
        return "replace"
    if outcome.fidelity == "unknown":
        # Neither "create" nor "unchanged" may be claimed of what could not be seen.
        return "update"
    if outcome.before is None:
        return "create"
    if not has_changes:
        return "unchanged"
    is_renamed = dig(outcome.before, "metadata", "name") != dig(outcome.after, "metadata", "name")
    return "replace" if is_renamed else "update"


def _diagnostics(
    resource: Resource, outcome: Outcome, force_conflicts: bool
) -> Iterator[Diagnostic]:
    if outcome.error is not None:
        yield Diagnostic.about(resource, "error", "rejected", outcome.error)
    for conflict in outcome.conflicts:
        owned = f"{conflict.path} is owned by {conflict.manager}"
        if force_conflicts:
            yield Diagnostic.about(resource, "warning", "conflict", f"{owned} and is taken over.")
        else:
            message = f"{owned}. Drop the field, or take it over with --force-conflicts."
            yield Diagnostic.about(resource, "error", "conflict", message)
    for notice in outcome.notices:
        yield Diagnostic.about(resource, *notice)
