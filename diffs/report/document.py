"""Write the plan JSON and read it back. docs/plan-format.md describes the format.

The reader accepts plans from earlier and later versions. It drops keys that it does not know,
and uses the model's default for a missing key.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from functools import cache
from types import NoneType
from typing import Any, Final, TypeVar, get_args

import orjson

from diffs.model.change import Change, Conflict, FieldChange
from diffs.model.consequence import Consequence
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.fleet import MachineGroup, Owner, Reason, Rollout
from diffs.model.invisible import INVISIBLE
from diffs.model.paths import Key, Member, Path, Step, describe, get_at, parse_pointer, pointer
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Cause, Origin
from diffs.model.review import ImageChange, Repeat, Risk, RuleResult
from diffs.model.scopes import Scope
from diffs.model.sources import RemoteSource
from diffs.model.values import ABSENT, Json, Object, or_null

FORMAT_VERSION: Final = 1
_CHANGES_PER_PIECE: Final = 200
T = TypeVar("T")


def dump(plan: Plan) -> bytes:
    return b"".join(dump_in_pieces(plan))


def dump_in_pieces(plan: Plan) -> Iterator[bytes]:
    """Encode a few changes at a time, since a large plan's JSON takes more memory than the plan."""
    head, opening, tail = encode(_without_changes(plan)).partition(b'\n  "changes": [')
    yield head + opening
    for start in range(0, len(plan.changes), _CHANGES_PER_PIECE):
        changes = map(change_to_json, plan.changes[start : start + _CHANGES_PER_PIECE])
        # The changes are nested as in the plan, so that they are indented alike.
        piece = encode([list(changes)]).removeprefix(b"[\n  [").removesuffix(b"\n  ]\n]\n")
        yield b"," + piece if start else piece
    yield b"\n  " + tail if plan.changes else tail


def encode(document: Json) -> bytes:
    """Encode with sorted keys, so that a plan gives the same bytes after it has been stored."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
    encoded = orjson.dumps(document, option=options)
    if encoded.isascii():
        return encoded
    # JSON escapes leave the values as they are, and cannot disguise the text in a terminal.
    return INVISIBLE.sub(lambda found: json.dumps(found[0])[1:-1], encoded.decode()).encode()


def plan_to_json(plan: Plan) -> Object:
    return _without_changes(plan) | {"changes": list(map(change_to_json, plan.changes))}


def _without_changes(plan: Plan) -> Object:
    return {
        "format_version": FORMAT_VERSION,
        "headline": plan.headline,
        "has_changes": plan.has_changes,
        "has_spec_changes": plan.has_spec_changes,
        "blocked": plan.blocked,
        "basis": asdict(plan.basis),
        "summary": plan.summary,
        "risks": list(map(_with_causes, plan.risks)),
        "rollouts": [_rollout_to_json(rollout) for rollout in plan.rollouts],
        "diagnostics": _plain(plan.diagnostics),
        "owners": _plain(plan.owners),
        "images": _plain(plan.images),
        "repeats": _plain(plan.repeats),
        "changes": [],
        "drift": [change_to_json(change) for change in plan.drift],
        "scopes": _plain(plan.scopes),
        "unread": list(plan.unread),
        **({"rules": _plain(plan.rules)} if plan.rules else {}),
        **({"sources": _plain(plan.sources)} if plan.sources else {}),
        **(
            {"consequences": list(map(_with_causes, found))} if (found := plan.consequences) else {}
        ),
    }


def plan_from_json(data: Object) -> Plan:
    if data.get("format_version") != FORMAT_VERSION:
        raise InputError(f"only plans of format version {FORMAT_VERSION} can be read")
    if "changes" not in data:
        raise InputError('the plan has no key "changes"')  # It must not read as "no changes".

    def each(key: str, model: type[T], *lists: str) -> tuple[T, ...]:
        return tuple(_read(model, _tuples(entry, *lists)) for entry in data.get(key, ()))

    def each_with_causes(key: str, model: type[T], *lists: str) -> tuple[T, ...]:
        return tuple(
            _read(model, _tuples(e, *lists), because=_causes(e)) for e in data.get(key, ())
        )

    return Plan(
        _read(Basis, data.get("basis", {})),
        changes=tuple(map(change_from_json, data["changes"])),
        rollouts=tuple(map(_rollout_from_json, data.get("rollouts", ()))),
        owners=tuple(map(_owner_from_json, data.get("owners", ()))),
        diagnostics=each("diagnostics", Diagnostic),
        drift=tuple(map(change_from_json, data.get("drift", ()))),
        headline=data.get("headline", ""),
        consequences=each_with_causes("consequences", Consequence, "addresses", "referrers"),
        risks=each_with_causes("risks", Risk, "addresses"),
        repeats=each("repeats", Repeat, "addresses", "exceptions"),
        images=each("images", ImageChange, "addresses"),
        scopes=each("scopes", Scope, "roots"),
        unread=tuple(data.get("unread", ())),
        rules=each("rules", RuleResult, "addresses"),
        sources=each("sources", RemoteSource),
    )


def change_to_json(change: Change) -> Object:
    origin = change.origin
    return {
        "address": change.address,
        "api_version": change.api_version,
        "kind": change.kind,
        "namespace": change.namespace,
        "name": change.name,
        "action": change.action,
        "has_changes": change.has_changes,
        "has_spec_changes": change.has_spec_changes,
        "has_content_changes": change.has_content_changes,
        "origin": {
            "by": origin.by,
            "file": origin.file,
            "line": origin.line,
            "owner": origin.owner,
            "role": origin.role,
        },
        "fidelity": change.fidelity,
        "before": change.before,
        "after": change.after,
        "patch": change.patch,
        "fields": [_field_to_json(field) for field in change.fields],
        "conflicts": _plain(change.conflicts),
        "sensitive": [pointer(path) for path in change.sensitive],
        "unknown": [pointer(path) for path in change.unknown],
        "error": change.error,
        "details": change.details,
        "ignored": change.ignored,
        **({"scope": change.scope} if change.scope else {}),
        **({"applied_by": change.applied_by} if change.applied_by else {}),
    }


def change_from_json(data: Object) -> Change:
    sides = data.get("after"), data.get("before")
    return _read(
        Change,
        data,
        origin=_read(Origin, data.get("origin", {})),
        fields=tuple(_field_from_json(entry, data) for entry in data.get("fields", ())),
        conflicts=tuple(_read(Conflict, entry) for entry in data.get("conflicts", ())),
        sensitive=tuple(_path_in_either(text, sides) for text in data.get("sensitive", ())),
        unknown=tuple(_path_in_either(text, sides) for text in data.get("unknown", ())),
    )


def _field_to_json(field: FieldChange) -> Object:
    return {
        "path": describe(field.path),
        "op": field.op,
        "before": or_null(field.before),
        "after": or_null(field.after),
        "because": _causes_to_json(field.because),
        "steps": [_step_to_json(step) for step in field.path],
        "before_pointer": None if field.before_at is None else pointer(field.before_at),
        "after_pointer": None if field.after_at is None else pointer(field.after_at),
        "embedded": field.embedded,
        "ignored": field.ignored,
        "hides_change": field.hides_change,
    }


def _field_from_json(data: Object, change: Object) -> FieldChange:
    def at(side: str) -> Path | None:
        text = data.get(f"{side}_pointer")
        return None if text is None else parse_pointer(text, change.get(side))

    return _read(
        FieldChange,
        data,
        path=tuple(map(_step_from_json, data.get("steps", (data.get("path", ""),)))),
        before=ABSENT if data.get("op") == "add" else data.get("before"),
        after=ABSENT if data.get("op") == "remove" else data.get("after"),
        before_at=at("before"),
        after_at=at("after"),
        because=_causes(data),
    )


def _step_to_json(step: Step) -> Json:
    if isinstance(step, Key):
        return {"key": [list(pair) for pair in step.fields]}
    return {"member": step.value} if isinstance(step, Member) else step


def _step_from_json(data: Json) -> Step:
    if isinstance(data, str | int):
        return data
    return Key(tuple(map(tuple, data["key"]))) if "key" in data else Member(data["member"])


def _path_in_either(text: str, sides: tuple[Json, Json]) -> Path:
    path = parse_pointer(text, sides[0])
    return parse_pointer(text, sides[1]) if get_at(sides[0], path) is ABSENT else path


def _rollout_to_json(rollout: Rollout) -> Object:
    data: Object = _plain(rollout)
    for entry, reason in zip(data["reasons"], rollout.reasons, strict=True):
        entry["because"] = _causes_to_json(reason.because)
    return data | {"reasons": list(map(str, rollout.reasons)), "reason_details": data["reasons"]}


def _rollout_from_json(data: Object) -> Rollout:
    entries = data.get("reason_details") or [{"message": text} for text in data.get("reasons", ())]
    reasons = tuple(_read(Reason, entry, because=_causes(entry)) for entry in entries)
    return _read(Rollout, data, reasons=reasons)


def _owner_from_json(data: Object) -> Owner:
    groups = tuple(_read(MachineGroup, entry) for entry in data.get("groups", ()))
    return _read(Owner, _tuples(data, "changes"), groups=groups)


def _causes_to_json(causes: tuple[Cause, ...]) -> Json:
    entries = _plain(causes)
    for entry in entries:
        if not entry["old_version"]:
            del entry["old_version"]
    return entries


def _with_causes(finding: Risk | Consequence) -> Object:
    data: Object = _plain(finding)
    del data["because"]
    return data | {"because": _causes_to_json(finding.because)} if finding.because else data


def _causes(data: Object) -> tuple[Cause, ...]:
    return tuple(_read(Cause, entry) for entry in data.get("because", ()))


def _read(model: Callable[..., T], data: Object, **converted: object) -> T:
    """Build a dataclass from the keys that it knows. `converted` takes the place of those keys."""
    names, nullable = _keys_of(model)
    known = {name: data[name] for name in names if name in data}
    try:
        return model(**nullable | known | converted)
    except TypeError as error:
        raise InputError(f"the plan lacks a key: {error}") from None


@cache
def _keys_of(model: Any) -> tuple[list[str], Object]:
    """List a dataclass's keys, and map those that may be null to None."""
    nullable = (field.name for field in fields(model) if NoneType in get_args(field.type))
    return [field.name for field in fields(model)], dict.fromkeys(nullable)


def _plain(value: object) -> Json:
    """Turn dataclasses into maps, and tuples into lists."""
    return orjson.loads(orjson.dumps(value)) if value != () else []


def _tuples(data: Object, *keys: str) -> Object:
    return data | {key: tuple(data.get(key, ())) for key in keys}
