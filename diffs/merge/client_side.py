"""Emulate a server-side apply to an object that kubectl last applied client-side."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.merge.fields.compare import Comparison, compare
from diffs.merge.fields.managed import UPDATE, Owner, wrote_by
from diffs.merge.fields.sets import FieldSet, field_set, outermost
from diffs.merge.fields.shape import Shape
from diffs.merge.managers import KUBECTL, LAST_APPLIED_KEEPER, encode_last_applied, last_applied
from diffs.merge.no_effect import listing
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import LAST_APPLIED, without_server_fields
from diffs.model.values import Json, Object, dig, same

ANNOTATION_PATH = ("metadata", "annotations", LAST_APPLIED)


def uncontested_fields(stored: Object, shape: Shape) -> FieldSet:
    """Find the fields that still match last-applied, which kubectl takes without a conflict."""
    manifest = last_applied(stored)
    if manifest is None or manifest.get("apiVersion") != stored["apiVersion"]:
        return set()
    drift = compare(manifest, stored, shape)
    return field_set(manifest, shape) - drift.written - drift.removed


def refresh_annotation(body: Object, intent: Object) -> None:
    """Rewrite last-applied, as the server does for kubectl so that client-side apply works."""
    if dig(body, *ANNOTATION_PATH):
        body["metadata"]["annotations"][LAST_APPLIED] = encode_last_applied(intent)


def without_respelling(outcome: Outcome) -> Outcome:
    """Report no change if only the formatting of the last-applied annotation would differ."""
    before, after = outcome.before, outcome.after
    if not (before and after and dig(after, *ANNOTATION_PATH)) or outcome.error:
        return outcome
    if outcome.changed_keys() == {"metadata"} and same(_as_meant(before), _as_meant(after)):
        return replace(outcome, after=before)
    return outcome


def as_written(recorded: Object | None) -> Object | None:
    """Drop the empty annotations and status that client-side kubectl records with a manifest."""
    if recorded is None:
        return None
    metadata = {"annotations": dig(recorded, "metadata", "annotations") or None}
    manifest: Object = apply_merge_patch(without_server_fields(recorded), {"metadata": metadata})
    return manifest


def _as_meant(body: Object) -> Json:
    manifest = as_written(last_applied(body))
    if manifest is None:
        return body
    return apply_merge_patch(body, {"metadata": {"annotations": {LAST_APPLIED: [manifest]}}})


def client_side_managers(owners: list[Owner]) -> list[str]:
    updaters = (owner for owner in owners if wrote_by(owner.record, UPDATE))
    return sorted({owner.manager for owner in updaters if ANNOTATION_PATH in owner.fields})


def migrate(owners: list[Owner]) -> list[Owner]:
    """Give every client-side field to the applier, which is the first owner, as kubectl does."""
    ours, *others = owners
    names, api_version = client_side_managers(others), ours.record["apiVersion"]
    fields = set(ours.fields)
    kept = []
    for owner in others:
        if owner.manager not in names or not wrote_by(owner.record, UPDATE):
            kept.append(owner)
        elif owner.record.get("apiVersion") == api_version:
            fields |= owner.fields
    if ours.manager == KUBECTL and not any(o.is_applier(LAST_APPLIED_KEEPER) for o in kept):
        kept.append(Owner.applier(LAST_APPLIED_KEEPER, api_version, {ANNOTATION_PATH}))
    return [Owner(ours.record, fields), *kept]


def losses(managers: list[str], change: Comparison) -> Iterator[Notice]:
    """Warn of fields lost in migration. `change` is the effect of kubectl's second apply."""
    paths = outermost((change.removed | change.written) - {ANNOTATION_PATH[:2]})
    if paths:
        yield Notice(
            "note" if paths == [ANNOTATION_PATH] else "warning",
            "client-side-migration",
            "This object was applied client-side. A real apply takes over the fields of "
            f"{' and '.join(managers)}, and so removes or resets {listing(paths)}. "
            "A server-side dry run does not show that.",
        )
