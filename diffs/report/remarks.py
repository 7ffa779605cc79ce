"""What a diff alone does not say about a change, in sentences."""

from collections.abc import Iterator

from diffs.model.change import Change


def remarks(change: Change) -> Iterator[tuple[str, str]]:
    """Each as (tone, sentence), the gravest first."""
    details = change.details
    if change.error:
        yield "danger" if change.action == "rejected" else "warning", change.error
    for conflict in change.conflicts:
        yield "warning", f"{conflict.path} is owned by {conflict.manager}."
    if details.get("external_resource") == "destroyed":
        yield "danger", "The external resource is destroyed with it."
    if details.get("external_resource") == "orphaned":
        yield "warning", "The external resource is orphaned: it keeps running, unmanaged."
    if names := details.get("external_name"):
        before, after = (names.get(side) or "none" for side in ("before", "after"))
        yield "danger", f"Its external name changes from {before} to {after}."
    if pending := details.get("pending"):
        yield "info", f"Pending: {pending}"
    if previous := details.get("previous_address"):
        yield "info", f"Moved from {previous}."
    if "importing" in details:
        yield "info", "Imported: it exists already, and Terraform takes it over."
    if change.ignored:
        yield "neutral", "Ignore rules cover every field that changes here."
    if previous := details.get("previous_name"):
        yield "neutral", f"Takes the place of {previous}."
