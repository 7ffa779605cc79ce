"""Check that an object that was read back is what the plan showed."""

from collections.abc import Iterable
from typing import Final

import orjson

from diffs.applying.journal import Check
from diffs.applying.work import Work
from diffs.compare.fields import field_changes
from diffs.kube.allocated import without_made_up_values
from diffs.model.change import Change, FieldChange
from diffs.model.paths import describe, leaves, starts_with
from diffs.model.resource import without_server_fields
from diffs.model.values import UNKNOWN, Json, Object, dig
from diffs.model.wording import some_of

_LISTED: Final = 8


def check_written(work: Work, written: Object, current: Object | None) -> Check:
    """Compare `written`, the server's answer to the write, with every known value of the plan.

    A controller's later edit counts only if the edit undoes the planned change.
    """
    change = work.change
    if current is None:
        return Check(change.address, False, "It was written, but no longer exists.")
    if not work.resource.metadata.get("name"):  # The plan has a placeholder for the random part.
        written, current = (_renamed(body, change.name) for body in (written, current))
    stored, later = without_server_fields(written), without_server_fields(current)
    result = without_server_fields(
        without_made_up_values(written, work.original, work.resource.body)
    )
    differences = field_changes(_filled_in(change.after, result), result)
    if surprises := [field for field in differences if not _is_allocated(field)]:
        return Check(change.address, False, f"It differs from the plan at {_paths(surprises)}.")
    if undone := [field for field in field_changes(stored, later) if _undoes(field, change)]:
        message = f"It was written as planned, then changed at {_paths(undone)}."
        return Check(change.address, False, message)
    return Check(change.address, True)


def check_deleted(work: Work, deleted: Object, current: Object | None) -> Check:
    change = work.change
    if current is None:
        return Check(change.address, True)
    if dig(current, "metadata", "uid") != dig(deleted, "metadata", "uid"):
        return Check(change.address, False, "It was deleted, and has been created again.")
    if dig(current, "metadata", "deletionTimestamp"):
        return Check(change.address, True, "It is still being deleted.")
    return Check(change.address, False, "It still exists.")


def _renamed(body: Object, name: str) -> Object:
    text = orjson.dumps(body).replace(orjson.dumps(body["metadata"]["name"]), orjson.dumps(name))
    renamed: Object = orjson.loads(text)
    return renamed


def _filled_in(planned: Json, stored: Json) -> Json:
    """Fill in the unknown values of the planned object from the stored object."""
    if isinstance(planned, dict) and isinstance(stored, dict):
        known = (key for key, value in planned.items() if key in stored or value != UNKNOWN)
        return {key: _filled_in(planned[key], stored.get(key)) for key in known}
    if isinstance(planned, list) and isinstance(stored, list):
        return list(map(_filled_in, planned, stored)) if len(planned) == len(stored) else planned
    return stored if planned == UNKNOWN else planned


def _is_allocated(field: FieldChange) -> bool:
    """Emulation leaves out an address or a port that only the server can choose."""
    return field.op == "add" and all(value == UNKNOWN for _, value in leaves(field.after))


def _undoes(later: FieldChange, change: Change) -> bool:
    if change.action in ("create", "replace"):
        return later.op != "add"
    return any(
        starts_with(field.path, later.path)
        or (starts_with(later.path, field.path) and later.op != "add")
        for field in change.fields
    )


def _paths(fields: Iterable[FieldChange]) -> str:
    return some_of([describe(field.path) for field in fields], _LISTED)
