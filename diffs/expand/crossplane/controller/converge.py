"""Repeats the reconcile until nothing changes, as values pass between resources and the status.

A resource that is yet to be created is assumed to become ready, with an unknown status.
"""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from diffs.expand.crossplane.api import labels
from diffs.expand.crossplane.api.managed_resources import is_managed
from diffs.expand.crossplane.controller.reconcile import Reconciler, same_kind
from diffs.expand.crossplane.functions.environment import overlay
from diffs.expand.crossplane.functions.run import (
    HeldResource,
    HiddenLogic,
    PipelineRun,
    RunDiagnostic,
)
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import get_at
from diffs.model.values import ABSENT, Json, as_map, same

# A dependency needs two reconciles to resolve, so 24 allows a chain of 12.
_MAX_RECONCILES: Final = 24


@dataclass
class Converged:
    """Holds the outcome of all the reconciles of one composite."""

    # The composite and its resources as a later reconcile would see them.
    xr: Traced
    observed: dict[str, Traced]
    is_legacy: bool
    # The resources that existed at the start, by composition resource name.
    existing: dict[str, Traced]
    # Nested composites whose own reconciles change their status.
    nested: Mapping[str, Traced]
    desired: dict[str, Traced] = field(default_factory=dict)
    # The status that the Composition writes.
    status: Json = None
    # Existing resources that are deleted, and those left behind because their kind changes.
    deleted: dict[str, Traced] = field(default_factory=dict)
    abandoned: dict[str, Traced] = field(default_factory=dict)
    # The resources that the first reconcile holds back, and those that the last still holds back.
    first_held: dict[str, HeldResource] = field(default_factory=dict)
    still_held: dict[str, HeldResource] = field(default_factory=dict)
    # Why a resource is not created by the first reconcile.
    pending: dict[str, str] = field(default_factory=dict)
    diagnostics: list[RunDiagnostic] = field(default_factory=list)
    # Why the first reconcile is only a best guess, and why later reconciles are.
    unknowns: list[UnpredictableError] = field(default_factory=list)
    later_unknowns: list[CompositionError] = field(default_factory=list)
    # That of the last reconcile.
    hidden_logic: dict[str, HiddenLogic] = field(default_factory=dict)


def converge(
    reconciler: Reconciler,
    observed: dict[str, Traced],
    nested: Mapping[str, Traced],
    stale: Json = None,
) -> Converged:
    """Reconciles until nothing changes. `stale` is the status that the old Composition wrote."""
    existing = reconciler.pair(observed)
    is_legacy = reconciler.pipeline.legacy is not None
    state = Converged(reconciler.composite.xr, existing, is_legacy, existing, nested)
    run = reconciler.reconcile(state.xr, existing)
    state.unknowns, state.first_held = run.unknowns, run.held
    state.pending = {key: held.reason for key, held in run.held.items() if key not in run.desired}
    warnings = [diagnostic for diagnostic in run.diagnostics if diagnostic.severity != "note"]
    for _ in range(_MAX_RECONCILES):
        if not _advance(state, run, reconciler, stale):
            break
        try:
            later = reconciler.reconcile(state.xr, state.observed)
        except CompositionError as error:
            state.later_unknowns.append(error.within("a later reconcile may fail: "))
            break
        _note_later(state, run, later)
        run = later
    state.still_held, state.hidden_logic = run.held, run.hidden_logic
    state.diagnostics = list(dict.fromkeys([*warnings, *run.diagnostics]))
    return state


def _note_later(state: Converged, earlier: PipelineRun, later: PipelineRun) -> None:
    for key in later.desired.keys() - earlier.desired.keys():
        state.pending.setdefault(key, "it is composed only once other resources exist")
    if later.unknowns and not earlier.unknowns:
        state.later_unknowns += later.unknowns
    for key, resource in later.desired.items() if later.unknowns else ():
        if key in earlier.desired and not state.unknowns:
            resource.body = _mark_guessed(earlier.desired[key].body, resource.body)


def _mark_guessed(earlier: Json, later: Json) -> Json:
    """Marks what changed under a guessed branch as unknown, whatever the guess produced."""
    if isinstance(later, dict) and (isinstance(earlier, dict) or earlier is ABSENT):
        return {
            k: _mark_guessed(as_map(earlier).get(k, ABSENT), value) for k, value in later.items()
        }
    return later if earlier == later else tagged("guess", later)


def _advance(state: Converged, run: PipelineRun, reconciler: Reconciler, stale: Json) -> bool:
    """Applies one reconcile's result. Returns True if the next reconcile could differ."""
    observed, existing = {}, state.existing
    for key, current in state.observed.items():
        desired = run.desired.get(key)
        is_original = key in existing and key not in state.deleted and key not in state.abandoned
        if desired is None and key not in run.held:
            if is_original and not (run.unknowns and not state.unknowns):
                state.deleted[key] = existing[key]
        elif desired is None:
            observed[key] = current
        elif same_kind(current.body, desired.body):
            observed[key] = _updated(current, desired, state.desired.get(key))
        elif is_original:
            state.abandoned[key] = existing[key]
    for key in [key for key in run.desired if key not in observed]:
        observed[key] = _assumed(run.desired[key], f"{reconciler.composite.lineage.trail}/{key}")
    for key in observed.keys() & state.nested.keys():
        observed[key] = _with_status_of(state.nested[key], observed[key])
    xr = _with_status(state, run, stale)
    moved = not same(xr.body, state.xr.body) or _seen(run, observed) != _seen(run, state.observed)
    state.xr, state.observed, state.desired = xr, observed, run.desired
    state.status = run.composite.body.get("status")
    return moved


def _seen(run: PipelineRun, resources: dict[str, Traced]) -> Json:
    bodies = {key: resource.body for key, resource in resources.items()}
    return bodies if run.watches_everything else [get_at(bodies, (k, *p)) for k, p in run.watched]


def _updated(current: Traced, desired: Traced, last: Traced | None) -> Traced:
    body = current.body
    if last is None or not same(last.body, desired.body):
        body = apply_merge_patch(body, {k: v for k, v in desired.body.items() if k != "status"})
    updated = desired.with_body(body)
    updated.take_secrets_of(current)
    return _with_data(updated)


def _assumed(desired: Traced, trail: str) -> Traced:
    def unknown(what: str) -> str:
        return tagged(what, trail, desired.body["kind"])

    body = apply_merge_patch(None, desired.body)
    body["status"] = unknown("status")
    body["metadata"]["uid"] = unknown("uid")
    if is_managed(body):
        annotations = body["metadata"].setdefault("annotations", {})
        annotations.setdefault(labels.EXTERNAL_NAME, unknown("external name"))
    return _with_data(desired.with_body(body))


def _with_data(resource: Traced) -> Traced:
    """Moves a Secret's stringData into its data, as the API server does."""
    if resource.body["kind"] != "Secret" or not as_map(resource.body.get("stringData")):
        return resource
    body = dict(resource.body)
    encoded = {
        key: tagged(text, "base64") if MARKER in text else b64encode(text.encode()).decode()
        for key, text in body.pop("stringData").items()
        if isinstance(text, str)
    }
    stored = resource.with_body(body | {"data": as_map(body.get("data")) | encoded})
    stored.sensitive.update(("data", key) for key in encoded)
    return stored


def _with_status_of(converged: Traced, resource: Traced) -> Traced:
    updated = resource.with_body(resource.body | {"status": converged.body.get("status", {})})
    updated.record(("status",), converged.why(("status",)), converged.secrets_below(("status",)))
    return updated


def _with_status(state: Converged, run: PipelineRun, stale: Json) -> Traced:
    written = run.composite.body
    if not state.is_legacy:
        written = {"status": written["status"]} if as_map(written.get("status")) else {}
    if not written and not stale:
        return state.xr
    xr = state.xr.copy()
    if not state.is_legacy and isinstance(xr.body.get("status"), dict):
        _drop_stale(xr.body["status"], as_map(stale), as_map(written.get("status")))
    overlay(xr, (), run.composite, (), written)
    return xr


def _drop_stale(status: dict[str, Json], stale: dict[str, Json], written: dict[str, Json]) -> None:
    """Removes the status fields that are no longer written, as server-side apply does."""
    for key in stale.keys() & status.keys():
        if isinstance(stale[key], dict) and isinstance(status[key], dict):
            _drop_stale(status[key], stale[key], as_map(written.get(key)))
        elif key not in written:
            del status[key]
