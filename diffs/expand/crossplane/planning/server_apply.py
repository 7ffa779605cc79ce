"""Predicts Crossplane's write of one object. Unknown values are kept away from schemas."""

from dataclasses import replace
from typing import Final, NamedTuple

from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.errors import PatchError
from diffs.expand.crossplane.values.unknowns import unknown_values
from diffs.expand.world import World
from diffs.merge.helper import PatchOptions
from diffs.merge.two_way import TwoWayMerge
from diffs.model.change import Fidelity
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.outcome import Notice, Outcome
from diffs.model.paths import Path, describe, get_at, leaves
from diffs.model.resource import group_of, without_server_fields
from diffs.model.values import ABSENT, Json, Object, as_list, clone, dig, same

_MAX_LISTED: Final = 5


class ControllerWrite(NamedTuple):
    stored: Object | None
    desired: Object
    # What the controller would have written before the change, if that can be derived.
    previous: Object | None
    manager: str
    # Resources mode sends a merge patch instead of applying.
    is_merge_patch: bool = False
    # The controller was paused, so `previous` may never have been written.
    was_paused: bool = False
    # An object of the same name that someone else created. Its other fields stay.
    adopted: Object | None = None


def manager_of(stored: Object | None, name: str) -> str:
    """Returns the stored field manager that equals `name` but for its hash, or else `name`."""
    family = "/".join(name.split("/")[:2])
    entries = as_list(dig(stored, "metadata", "managedFields"))
    managers = (str(dig(entry, "manager")) for entry in entries)
    return next((manager for manager in managers if manager.startswith(family)), name)


def fidelity_of(body: Object, world: World) -> Fidelity:
    known = world.is_namespaced(group_of(body["apiVersion"]), body["kind"]) is not None
    return "emulated" if known else "approximate"


def as_stored(after: Object, stored: Object | None) -> Object:
    """Adds the stored uid and status, which comparisons leave out, back to an outcome."""
    uid = dig(stored, "metadata", "uid")
    status = {"status": stored["status"]} if stored and "status" in stored else {}
    return after | {"metadata": after["metadata"] | ({"uid": uid} if uid else {})} | status


def predict(write: ControllerWrite, world: World) -> Outcome:
    stored = write.stored
    if stored is not None and _is_as_before(write, world):
        shown = without_server_fields(stored)
        return Outcome(shown, shown, fidelity_of(stored, world))
    options = PatchOptions(field_manager=write.manager, force_conflicts=True)
    unknown_before, unknown_after = {}, unknown_values(write.desired)
    if stored is not None and world.baseline_kind == "base":
        unknown_before = unknown_values(stored)
        stored = _without_unknowns(stored, unknown_before, write.adopted)
        if write.adopted is None:
            stored = world.compare.adopt(stored, options)
        else:
            stored = _compare(write.adopted, stored, options, write.is_merge_patch, world).after
    known = _without_unknowns(write.desired, unknown_after, stored)
    if world.baseline_kind != "base":
        unknown_after = _not_yet_resolved(unknown_after, write)
    if write.previous is not None:
        previous = _without_unknowns(write.previous, unknown_values(write.previous), stored)
        options = replace(options, previous=previous)
    outcome = _compare(stored, known, options, write.is_merge_patch, world)
    if outcome.error and any(_mentions(outcome.error, path) for path in unknown_after):
        outcome = TwoWayMerge()(stored, known, options).outcome
    if write.is_merge_patch:
        kept = {p: v for p, v in unknown_before.items() if get_at(write.desired, p) is ABSENT}
        unknown_after = kept | unknown_after
    return replace(
        outcome,
        before=_with_unknowns(outcome.before, unknown_before),
        after=_with_unknowns(outcome.after, unknown_after),
        # Crossplane always forces conflicts, whether or not the user's own apply does.
        conflicts=(),
        notices=tuple(notice for notice in outcome.notices if _is_relevant(notice, write)),
    )


def _is_relevant(notice: Notice, write: ControllerWrite) -> bool:
    if write.adopted and write.previous is None and notice.code in ("no-ownership", NO_EFFECT):
        return False  # The adopted object's own fields stay, which is no surprise.
    # Few plans have the providers' CRDs. The fidelity already says so for each object.
    return notice.code != "no-schema"


def _is_as_before(write: ControllerWrite, world: World) -> bool:
    """Tells whether the controller sent this same write before, and it has already taken effect."""
    return same(write.previous, write.desired) and (
        world.baseline_kind == "base"
        or (not write.was_paused and _contains(write.stored, write.desired))
    )


def _contains(stored: Json, desired: Json) -> bool:
    if isinstance(desired, dict) and isinstance(stored, dict):
        return all(
            key in stored and _contains(stored[key], value) for key, value in desired.items()
        )
    return same(stored, desired)


def _not_yet_resolved(unknown: dict[Path, str], write: ControllerWrite) -> dict[Path, str]:
    """Drops the unknown values that are computed exactly as before: their stored value stays."""
    return {
        path: value
        for path, value in unknown.items()
        if get_at(write.previous, path) != value or get_at(write.stored, path) is ABSENT
    }


def _compare(
    stored: Object | None, known: Object, options: PatchOptions, merge_patch: bool, world: World
) -> Outcome:
    if not merge_patch:
        return world.compare(stored, known, options).outcome
    outcome = _create_or_patch(stored, known, options, world)
    # Server-side apply rejects a field that the schema lacks. A create or a patch prunes it.
    if outcome.error is None or same(declared := world.prune(known), known):
        return outcome
    outcome = _create_or_patch(stored, declared, options, world)
    pruned = [
        path
        for path, value in leaves(known)
        if get_at(declared, path) is ABSENT and not same(value, get_at(options.previous, path))
    ]
    if not pruned:
        return outcome
    message = f"Setting {_listed(pruned)} has no effect: the schema has no such field."
    return replace(outcome, notices=(*outcome.notices, Notice("warning", NO_EFFECT, message)))


def _create_or_patch(
    stored: Object | None, known: Object, options: PatchOptions, world: World
) -> Outcome:
    if stored is None:
        return world.compare(None, known, options).outcome
    # A merge patch equals an apply of its whole result by someone who owns every field.
    current = without_server_fields(stored)
    metadata = {k: v for k, v in stored["metadata"].items() if k != "managedFields"}
    merged = apply_merge_patch(current, known)
    whole = replace(options, previous=current)
    outcome = world.compare(stored | {"metadata": metadata}, merged, whole).outcome
    notices = [notice for notice in outcome.notices if notice.code != NO_EFFECT]
    dropped = [
        path
        for path, _ in leaves(options.previous or known)
        if get_at(known, path) is ABSENT and get_at(merged, path) is not ABSENT
    ]
    if dropped:
        message = (
            f"Dropping {_listed(dropped)} has no effect: Resources mode never removes a field."
        )
        notices.append(Notice("warning", NO_EFFECT, message))
    return replace(outcome, notices=tuple(notices))


def _listed(paths: list[Path]) -> str:
    more = " and more" if len(paths) > _MAX_LISTED else ""
    return ", ".join(map(describe, paths[:_MAX_LISTED])) + more


def _without_unknowns(body: Object, unknown: dict[Path, str], stored: Object | None) -> Object:
    """Replaces each unknown value with the stored value, or leaves it out if none is stored."""
    if not unknown:
        return body
    known = clone(body)
    for path in unknown:
        value, step = get_at(stored, path), path[-1]
        if value is not ABSENT or isinstance(step, int):
            fieldpath.write(known, path, f"unknown-{step}" if value is ABSENT else value)
        else:
            del get_at(known, path[:-1])[step]
    return known


def _mentions(error: str, path: Path) -> bool:
    """Tells whether a rejection may be caused by the unknown value that was left out at `path`."""
    followers = (*path[1:], 0)
    names = (s for s, after in zip(path, followers, strict=True) if isinstance(after, int))
    return any(isinstance(name, str) and name in error for name in names)


def _with_unknowns(body: Object | None, unknown: dict[Path, str]) -> Object | None:
    if body is None or not unknown:
        return body
    restored = clone(body)
    for path, value in unknown.items():
        if body["kind"] == "Secret" and path[0] == "stringData":
            path = ("data", *path[1:])
        try:
            fieldpath.write(restored, path, value)
        except PatchError:
            restored[str(path[0])] = value
    return restored
