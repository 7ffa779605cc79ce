"""Tracks changes to a nested composite's status, which its parent composite may read."""

from typing import Final, NamedTuple

from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.controller.converge import Converged
from diffs.expand.crossplane.planning.state_before import StateBefore
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.values import Json, as_map, same

_READY: Final = [{"type": name, "status": "True"} for name in ("Synced", "Ready")]


class StatusChange(NamedTuple):
    # None if the old status is stored, and so need not be derived.
    before: Traced | None
    after: Traced


def status_change(
    old: Composite, old_state: StateBefore, converged: Converged, from_base: bool
) -> StatusChange | None:
    earlier = old_state.converged
    if earlier and same(earlier.status, converged.status):
        return None
    if from_base:
        return StatusChange(_ready(earlier.xr), _ready(converged.xr)) if earlier else None
    return (
        None if same(_status(old.xr), _status(converged.xr)) else StatusChange(None, converged.xr)
    )


def same_changes(left: dict[str, StatusChange], right: dict[str, StatusChange]) -> bool:
    return left.keys() == right.keys() and all(
        same(list(map(_status, left[key])), list(map(_status, right[key]))) for key in left
    )


def _status(composite: Traced | None) -> Json:
    return as_map(composite.body.get("status")) if composite else None


def _ready(composite: Traced) -> Traced:
    return composite.with_body({"status": {"conditions": _READY} | _status(composite)})
