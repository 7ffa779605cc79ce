"""Tell the user which edits will change nothing, and which fields stay although unmentioned."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from diffs.merge.fields.compare import compare
from diffs.merge.fields.sets import FieldPath, FieldSet, model_path, outermost, parents
from diffs.merge.ownership import BEFORE_FIRST_APPLY, Merger, in_scope, owned_fields
from diffs.model.diagnostic import NO_EFFECT, Severity
from diffs.model.outcome import Notice
from diffs.model.paths import Key, Locator, describe
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import ABSENT, Json, Object, dig, same

_LISTED = 5
_ALLOCATED = frozenset({"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"})
_BOOKKEEPING = _ALLOCATED | {LAST_APPLIED, "deployment.kubernetes.io/revision"}
_Reason = tuple[Severity, str]


def listing(paths: Iterable[FieldPath]) -> str:
    names = [describe(model_path(path)) for path in paths]
    rest = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + rest


def idle_edits(merger: Merger, previous: Object | None, after: Object) -> Iterator[Notice]:
    """`previous` is the manifest as it was last applied, where that is known."""
    earlier = merger.previous
    edited = merger.applied - earlier if earlier else set()
    if previous is not None:
        earlier = earlier | owned_fields(previous, merger.shape)
        edited = compare(previous, merger.intent, merger.shape).written & merger.applied
    dropped = in_scope(earlier - merger.applied, merger.options)
    if dropped:
        dropped -= parents(merger.applied)
    grouped: dict[tuple[str, _Reason], list[FieldPath]] = defaultdict(list)
    stored, result, reasons = _values_of(merger.stored), _values_of(after), _Reasons(merger)
    checks = ("Removing", dropped, reasons.why_kept), ("Setting", edited, reasons.why_idle)
    for verb, paths, why in checks:
        for path in outermost({p for p in paths if same(stored(p), result(p))}):
            if reason := why(path, result(path)):
                grouped[verb, reason].append(path)
    for (verb, (severity, cause)), listed in grouped.items():
        yield Notice(severity, NO_EFFECT, f"{verb} {listing(listed)} has no effect: {cause}.")


def _values_of(body: Object) -> Callable[[FieldPath], Json]:
    locator = Locator(body)

    def value(path: FieldPath) -> Json:
        if path[0] == "stringData" and body.get("kind") == "Secret":
            path = ("data", *path[1:])
        return locator.get(model_path(path))

    return value


class _Reasons:
    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self._merged = _values_of(merger.merged)
        self._intent = Locator(merger.intent)

    def why_kept(self, path: FieldPath, value: Json) -> _Reason | None:
        merger = self._merger
        if value is ABSENT or value == {} or path[-1] == LAST_APPLIED:
            return None
        if merger.intent["kind"] == "Secret" and path[0] in ("data", "stringData"):
            name = str(path[-1])
            if any(dig(merger.intent, key, name) is not None for key in ("data", "stringData")):
                return None
            if path[0] == "stringData":
                return "warning", "the server copied it to data, where it stays"
        if keepers := sorted({name for name, owned in self._others if path in owned}):
            return "warning", f"it stays because it is also owned by {' and '.join(keepers)}"
        if path[-1] == "serviceAccountName":
            advice = 'set both to "" to clear it'
            return "warning", f"the server restores it from serviceAccount; {advice}"
        if path[-1] in _ALLOCATED:
            return "note", "the server keeps what it has allocated"
        if path not in merger.previous and self._merged(path) is not ABSENT:
            return "warning", f"it stays because {merger.options.field_manager} does not own it"
        return "note", "the server fills in the same value"

    def why_idle(self, path: FieldPath, value: Json) -> _Reason | None:
        if _identifies_item(path):
            return None
        written = self._intent.get(model_path(path))
        if value is ABSENT:
            if written:
                return "warning", "the server discards it"
            return "note", "the server does not store an empty value"
        if same(written, value) or path[0] == "stringData":
            return "note", "it already has that value"
        return "note", "the server stores it as the value that it already has"

    @cached_property
    def _others(self) -> list[tuple[str, FieldSet]]:
        owners = (owner for owner in self._merger.others if owner.manager != BEFORE_FIRST_APPLY)
        return [(owner.manager, owner.fields | parents(owner.fields)) for owner in owners]


def _identifies_item(path: FieldPath) -> bool:
    """Such a field has to be written for the sake of the item's other fields."""
    item = model_path(path[-2:-1])
    return any(isinstance(step, Key) and path[-1] in dict(step.fields) for step in item)


def leftovers(merger: Merger, fresh: Object, after: Object, recorded: bool) -> Iterator[Notice]:
    """Fields that stay where no earlier manifest says whether they were ever ours.

    `fresh` is what creating the object would give. `recorded` says that it has managedFields.
    """
    extra: FieldSet = compare(after, fresh, merger.shape).removed - {("metadata", "annotations")}
    extra = in_scope({path for path in extra if path[-1] not in _BOOKKEEPING}, merger.options)
    if not extra:
        return
    staying = f"Fields that the manifest lacks will stay: {listing(outermost(extra))}."
    if recorded:
        reason = f"{merger.options.field_manager} has not applied this object before"
        yield Notice("note", NO_EFFECT, f"{staying} They belong to others, as {reason}.")
    else:
        yield Notice(
            "warning",
            "no-ownership",
            f"{staying} The snapshot has no managedFields or last-applied annotation for this "
            "object, so removals cannot be predicted. Give the previous revision with --base, "
            "or take the snapshot with --show-managed-fields.",
        )
