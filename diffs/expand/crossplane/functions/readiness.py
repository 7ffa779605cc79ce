"""Runs readiness checks. They change no object, but a later template can read the result."""

from typing import Final

from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.errors import NotFoundError, PatchError
from diffs.gotemplate.unknown import is_unknown
from diffs.load.excerpt import Excerpt
from diffs.model.values import Json, Object, as_list, dig

_NEEDS: Final = {
    "None": (),
    "MatchCondition": (),
    "NonEmpty": ("fieldPath",),
    "MatchTrue": ("fieldPath",),
    "MatchFalse": ("fieldPath",),
    "MatchString": ("fieldPath", "matchString"),
    "MatchInteger": ("fieldPath", "matchInteger"),
}
SHAPE: Final = {
    "type": str,
    "fieldPath": str,
    "matchString": str,
    "matchInteger": int,
    "matchCondition": {"type": str, "status": str},
}


def validate(check: Excerpt, label: str) -> None:
    kind = check["type"].value
    if kind not in _NEEDS:
        raise check.error(f"{label}: a readiness check's type must be one of {', '.join(_NEEDS)}")
    for needed in _NEEDS[kind]:
        if check[needed].value is None:
            raise check.error(f"{label}: a {kind} readiness check needs {needed}")


def condition(resource: Json, kind: str) -> Object:
    """Returns a status condition. A resource yet to be created is assumed to become ready."""
    status = dig(resource, "status")
    if is_unknown(status):
        return {"type": kind, "status": "True", "reason": status, "message": status}
    conditions = (item for item in as_list(dig(status, "conditions")) if dig(item, "type") == kind)
    return next(conditions, {"type": kind, "status": "Unknown"})


def is_ready(resource: Object, checks: list[Object]) -> bool:
    for index, check in enumerate(checks or [{"type": "MatchCondition"}]):
        try:
            if not _passes(resource, check):
                return False
        except NotFoundError:
            return False
        except PatchError as error:
            raise PatchError(f"readiness check at index {index}: {error}") from None
    return True


def _passes(resource: Object, check: Object) -> bool:
    kind = check["type"]
    if kind == "None":
        return True
    if kind == "MatchCondition":
        wanted = check.get("matchCondition") or {"type": "Ready", "status": "True"}
        return condition(resource, wanted.get("type", "")).get("status") == wanted.get("status")
    value = fieldpath.read(resource, fieldpath.parse(check["fieldPath"]))
    if kind == "NonEmpty" or is_unknown(value):
        return True
    # MatchInteger always fails: every number reaches the function as a float64.
    if kind == "MatchInteger" or not isinstance(value, str if kind == "MatchString" else bool):
        raise PatchError(f"{check['fieldPath']} has the wrong type for {kind}")
    return bool(value == (check["matchString"] if kind == "MatchString" else kind == "MatchTrue"))
