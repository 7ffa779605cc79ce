"""Summarise repeated edits and image changes, in one line each."""

import json
from typing import Final, NotRequired, TypedDict

from rapidfuzz.distance import Prefix

from diffs.model.change import Change, FieldChange, Op
from diffs.model.paths import describe
from diffs.model.plan import Plan
from diffs.model.provenance import Cause
from diffs.model.review import Repeat
from diffs.model.scopes import name_scopes
from diffs.model.values import Json
from diffs.report.overview.listing import Lister, Listing, Ref, clip
from diffs.report.yaml_lines import scalar

_LONGEST_VALUE: Final = 120
_LEAD_IN: Final = 30


class Edit(TypedDict):
    path: str
    before: str | None
    after: str | None


class Outlier(TypedDict):
    ref: Ref
    edit: Edit | None


class RepeatedEdit(TypedDict):
    edit: Edit
    because: list[str]
    scopes: NotRequired[str]
    refs: Listing[Ref]
    outliers: Listing[Outlier]


class Image(TypedDict):
    before: str | None
    after: str | None
    refs: Listing[Ref]


def repeats(plan: Plan, lister: Lister) -> Listing[RepeatedEdit]:
    found = [
        RepeatedEdit(
            edit=_edit(repeat.path, repeat.op, repeat.before, repeat.after),
            because=_shared_causes(repeat, lister),
            scopes=name_scopes(map(plan.scope_of, repeat.addresses)),
            refs=lister.refs(repeat.addresses, 2),
            outliers=lister.listing(
                "outliers", [_outlier(a, repeat.path, lister) for a in repeat.exceptions], 2
            ),
        )
        for repeat in plan.repeats
    ]
    found.sort(key=lambda repeat: not repeat["outliers"]["items"])
    return lister.listing("repeats", found, 5)


def images(plan: Plan, lister: Lister) -> Listing[Image]:
    found = [
        Image(before=image.before, after=image.after, refs=lister.refs(image.addresses, 2))
        for image in plan.images
    ]
    return lister.listing("images", found, 5)


def edit_of(field: FieldChange) -> Edit:
    return _edit(describe(field.path), field.op, field.before, field.after)


def _edit(path: str, op: Op, before: Json, after: Json) -> Edit:
    if op == "move":
        return Edit(path=path, before=f"position {before + 1}", after=f"position {after + 1}")
    old = None if op == "add" else _one_line(before)
    new = None if op == "remove" else _one_line(after)
    if old and new and max(len(old), len(new)) > _LONGEST_VALUE:
        # Start near the difference, or both sides could read the same once cut.
        skipped = Prefix.similarity(old, new) - _LEAD_IN
        if skipped > 0:
            old, new = f"…{old[skipped:]}", f"…{new[skipped:]}"
    return Edit(
        path=clip(path, 300),
        before=old and clip(old, _LONGEST_VALUE),
        after=new and clip(new, _LONGEST_VALUE),
    )


def _one_line(value: Json) -> str:
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else scalar(value)
    )


def _field_at(change: Change | None, path: str) -> FieldChange | None:
    return next((f for f in (change.fields if change else ()) if describe(f.path) == path), None)


def _outlier(address: str, path: str, lister: Lister) -> Outlier:
    field = _field_at(lister.changes.get(address), path)
    return Outlier(ref=lister.ref(address), edit=edit_of(field) if field else None)


def _shared_causes(repeat: Repeat, lister: Lister) -> list[str]:
    """List the causes that all objects of the repeat share."""
    shared: list[Cause] | None = None
    for address in repeat.addresses:
        field = _field_at(lister.changes.get(address), repeat.path)
        causes = field.because if field else ()
        shared = [cause for cause in (causes if shared is None else shared) if cause in causes]
        if not shared:
            break
    return [str(cause) for cause in shared or ()]
