"""Predict an edit that only sets labels and annotations, without emulating the whole apply.

A chart upgrade makes such an edit to nearly every object. The shortcut holds only against a base,
where the stored object is made from the old manifest and has no other owner. In any doubt it gives
no answer, and `Prediction` does the work.
"""

import re
from typing import Final

from diffs.merge.fields.check import shape_problems
from diffs.merge.fields.sets import FieldSet
from diffs.merge.helper import PatchOptions
from diffs.merge.kinds import Kind
from diffs.merge.write import AdmissionContext, Write
from diffs.model.outcome import Outcome
from diffs.model.resource import LAST_APPLIED, without_server_fields
from diffs.model.values import Json, Object, as_map, dig, same

_MAPS: Final = ("labels", "annotations")
_OWN: Final = tuple(("metadata", name) for name in _MAPS)
_OF_PODS: Final = tuple(("spec", "template", "metadata", name) for name in _MAPS)
_WORKLOADS: Final = frozenset({"Deployment", "StatefulSet", "DaemonSet"})
# The server derives labels or selectors for these kinds.
_DERIVED: Final = frozenset({"Job", "ReplicationController", "Namespace"})
_EMPTY_KEY: Final = re.compile(rb':(""|null)[,}]')


class Adoption(dict[str, Json]):
    """A stored built-in object, with the apply that made it. An edited copy is a plain dict."""

    __slots__ = ("field_manager", "intent")
    field_manager: str
    intent: Object


def has_empty_keys(fields: FieldSet) -> bool:
    """Find a list item whose key the server fills in. Applying that item again duplicates it."""
    return any(type(path[-1]) is bytes and _EMPTY_KEY.search(path[-1]) for path in fields)


def relabelled(
    kind: Kind, stored: Adoption, intent: Object, options: PatchOptions, admission: AdmissionContext
) -> Outcome | None:
    if kind.refusal or intent["kind"] in _DERIVED:
        return None
    before = without_server_fields(stored)
    after = _with_new_maps(before, stored.intent, intent)
    if after is None or not _is_plain_apply(stored, options):
        return None
    write = Write(after, before, admission, notices=list(kind.notices))
    if (
        shape_problems(intent, kind.shape(before, intent))
        or kind.request_problems(intent, exists=False)
        or kind.validate(write)
    ):
        return None
    return Outcome(before, after, kind.fidelity, notices=tuple(dict.fromkeys(write.notices)))


def _is_plain_apply(stored: Adoption, options: PatchOptions) -> bool:
    return (
        options.field_manager == stored.field_manager
        and options.allowed_paths is None
        and not (options.ignored_paths or options.guessed_paths or options.topology_dry_run)
        and not (options.takeover and options.takeover.everything)
        and same(options.previous and without_server_fields(options.previous), stored.intent)
    )


def _with_new_maps(stored: Object, old: Object, new: Object) -> Object | None:
    """Copy the edited maps into the stored object, or give None if anything else was edited."""
    edited, result = old, stored
    for path in _OWN + _OF_PODS if new["kind"] in _WORKLOADS else _OWN:
        was, now = dig(old, *path), dig(new, *path)
        if dig(stored, *path) != was or LAST_APPLIED in as_map(was) | as_map(now):
            return None
        if now != was:
            if not (as_map(now) and all(type(value) is str for value in now.values())):
                return None
            edited, result = _with(edited, path, now), _with(result, path, now)
    return result if result is not stored and same(edited, new) else None


def _with(value: Json, path: tuple[str, ...], leaf: Json) -> Object:
    body = as_map(value)
    return body | {path[0]: _with(body.get(path[0]), path[1:], leaf) if path[1:] else leaf}
