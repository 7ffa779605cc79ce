"""Say in sentences what the diff of a change does not show."""

from collections.abc import Iterator
from typing import Final, TypeAlias

from diffs.model.change import Change, Details
from diffs.model.values import EARLIER_SUFFIX, RANDOM_SUFFIX

# A tone, as in the stylesheet, and a sentence.
Remark: TypeAlias = tuple[str, str]

_EXTERNAL_RESOURCE: Final = {
    "destroyed": ("danger", "The external resource is destroyed with it."),
    "orphaned": ("warning", "The external resource is orphaned: it keeps running, unmanaged."),
}
_TERRAFORM_REASONS: Final = {
    "replace_because_tainted": "It is tainted.",
    "replace_by_request": "Its replacement was asked for with -replace.",
    "replace_by_triggers": "Something in its replace_triggered_by changes.",
    "delete_because_no_resource_config": "It is no longer in the configuration.",
    "delete_because_no_module": "Its module is no longer in the configuration.",
    "delete_because_count_index": "Its index is beyond the new count.",
    "delete_because_each_key": "Its key is no longer in for_each.",
    "delete_because_wrong_repetition": "Its key does not fit how the resource now repeats.",
    "delete_because_no_move_target": "It was moved to an address that is not configured.",
    "delete_because_enabled_false": "It is no longer enabled.",
    "read_because_config_unknown": "It is read during apply, once its arguments are known.",
    "read_because_dependency_pending": "It is read during apply, after what it depends on.",
    "read_because_check_nested": "It is read during apply, for a check.",
}
_PLACEHOLDERS: Final = {
    RANDOM_SUFFIX: f"{RANDOM_SUFFIX} stands for random letters",
    EARLIER_SUFFIX: f"{EARLIER_SUFFIX} stands for random letters drawn earlier",
    "hash)": "(hash) hides a suffix that would give away a secret",
}
_REPLACE_ORDERS: Final = {
    "delete": ("danger", "The old one is destroyed before the new one is created."),
    "create": ("warning", "The new one is created before the old one is destroyed."),
    "forget": ("warning", "The old one is left running, unmanaged."),
}


def remarks(change: Change) -> Iterator[Remark]:
    if change.error:
        yield "danger" if change.action == "rejected" else "warning", change.error
    for conflict in change.conflicts:
        yield "warning", f"{conflict.path} is owned by {conflict.manager}."
    yield from _crossplane(change.details)
    yield from _terraform(change.details)
    if "recreated" in change.details:
        yield "warning", "The object is deleted, then created again."
    if change.action == "forget" and change.producer.is_kubernetes:
        yield "info", "The object stays in the cluster, and is no longer managed."
    elif change.action == "forget":
        yield "info", "It leaves Terraform's state, and is not destroyed."
    if holder := change.details.get("deleted_with"):
        yield "danger", f"Its manifest stays, but the object is deleted along with {holder}."
    if change.details.get("previous_kept"):
        yield "neutral", f"{change.details.get('previous_name')} is not deleted."
    if change.ignored:
        yield "neutral", "Ignore rules cover every field that changes here."


def placeholders(change: Change) -> list[str]:
    """Explain the placeholders in the object's name, and in the name that it replaces."""
    names = f"{change.name} {change.details.get('previous_name', '')}"
    return [meaning for mark, meaning in _PLACEHOLDERS.items() if mark in names]


def _crossplane(details: Details) -> Iterator[Remark]:
    if fate := _EXTERNAL_RESOURCE.get(details.get("external_resource", "")):
        yield fate
    if names := details.get("external_name"):
        before, after = (names.get(side) or "none" for side in ("before", "after"))
        yield "danger", f"Its external name changes from {before} to {after}."
    if pending := details.get("pending"):
        yield "info", f"Pending: {pending}"


def _terraform(details: Details) -> Iterator[Remark]:
    if order := _REPLACE_ORDERS.get(details.get("replace_order", [""])[0]):
        tone, sentence = order
        forced_by = ", ".join(details.get("replace_paths", ()))
        yield (
            tone,
            f"Changing {forced_by} forces a replacement. {sentence}" if forced_by else sentence,
        )
    if reason := _TERRAFORM_REASONS.get(str(details.get("action_reason"))):
        yield "neutral", reason
    if "deposed" in details:
        yield "neutral", "It was left behind by a replacement that did not finish."
    if previous := details.get("previous_address"):
        yield "info", f"Moved from {previous}."
    if "importing" in details:
        yield "info", "Imported: it exists already, and Terraform takes it over."
