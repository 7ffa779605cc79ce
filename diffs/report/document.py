"""The plan JSON, written and read back. docs/plan-format.md describes it."""

from dataclasses import asdict
from typing import Final

import orjson

from diffs.model.change import Change, Conflict, FieldChange
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.fleet import MachineGroup, Owner, Reason, Rollout
from diffs.model.paths import Key, Member, Path, Step, describe, get_at, parse_pointer, pointer
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Cause, Origin
from diffs.model.review import ImageChange, Repeat, Risk
from diffs.model.scopes import Scope
from diffs.model.values import ABSENT, Json, Object, or_null

FORMAT_VERSION: Final = 1


def dump(plan: Plan) -> bytes:
    return encode(plan_to_json(plan))


def encode(document: Object) -> bytes:
    """The same plan always gives the same bytes, also after a trip through a database."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(document, option=options)


def plan_to_json(plan: Plan) -> Object:
    return {
        "format_version": FORMAT_VERSION,
        "headline": plan.headline,
        "has_changes": plan.has_changes,
        "has_spec_changes": plan.has_spec_changes,
        "blocked": plan.blocked,
        "basis": asdict(plan.basis),
        "summary": plan.summary,
        "risks": _plain(plan.risks),
        "rollouts": [_rollout_to_json(rollout) for rollout in plan.rollouts],
        "diagnostics": _plain(plan.diagnostics),
        "owners": _plain(plan.owners),
        "images": _plain(plan.images),
        "repeats": _plain(plan.repeats),
        "changes": [change_to_json(change) for change in plan.changes],
        "drift": [change_to_json(change) for change in plan.drift],
        "scopes": _plain(plan.scopes),
        "unread": list(plan.unread),
    }


def plan_from_json(data: Object) -> Plan:
    if data.get("format_version") != FORMAT_VERSION:
        raise InputError(f"only plans of format version {FORMAT_VERSION} can be read")
    return Plan(
        Basis(**data["basis"]),
        changes=tuple(map(change_from_json, data["changes"])),
        rollouts=tuple(map(_rollout_from_json, data["rollouts"])),
        owners=tuple(map(_owner_from_json, data["owners"])),
        diagnostics=tuple(Diagnostic(**entry) for entry in data["diagnostics"]),
        drift=tuple(map(change_from_json, data["drift"])),
        headline=data["headline"],
        risks=tuple(Risk(**_tuples(entry, "addresses")) for entry in data["risks"]),
        repeats=tuple(Repeat(**_tuples(e, "addresses", "exceptions")) for e in data["repeats"]),
        images=tuple(ImageChange(**_tuples(entry, "addresses")) for entry in data["images"]),
        scopes=tuple(Scope(**_tuples(entry, "roots")) for entry in data.get("scopes", ())),
        unread=tuple(data.get("unread", ())),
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
    sides = data["after"], data["before"]
    converted: Object = {
        "origin": Origin(**data["origin"]),
        "fields": tuple(_field_from_json(entry, data) for entry in data["fields"]),
        "conflicts": tuple(Conflict(**entry) for entry in data["conflicts"]),
        "sensitive": tuple(_path_in_either(text, sides) for text in data["sensitive"]),
        "unknown": tuple(_path_in_either(text, sides) for text in data["unknown"]),
    }
    return Change(**data | converted)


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
        text = data[f"{side}_pointer"]
        return None if text is None else parse_pointer(text, change[side])

    return FieldChange(
        tuple(map(_step_from_json, data["steps"])),
        data["op"],
        ABSENT if data["op"] == "add" else data["before"],
        ABSENT if data["op"] == "remove" else data["after"],
        at("before"),
        at("after"),
        data["embedded"],
        _causes(data["because"]),
        data["ignored"],
        data["hides_change"],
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
    fields = dict(data)
    fields["reasons"] = tuple(
        Reason(**entry | {"because": _causes(entry["because"])})
        for entry in fields.pop("reason_details")
    )
    return Rollout(**fields)


def _owner_from_json(data: Object) -> Owner:
    groups: Object = {"groups": tuple(MachineGroup(**entry) for entry in data["groups"])}
    return Owner(**_tuples(data, "changes") | groups)


def _causes_to_json(causes: tuple[Cause, ...]) -> Json:
    entries = _plain(causes)
    for entry in entries:
        if not entry["old_version"]:
            del entry["old_version"]
    return entries


def _causes(entries: list[Object]) -> tuple[Cause, ...]:
    return tuple(Cause(**entry) for entry in entries)


def _plain(value: object) -> Json:
    """Dataclasses as maps and tuples as lists."""
    return orjson.loads(orjson.dumps(value)) if value != () else []


def _tuples(data: Object, *keys: str) -> Object:
    return data | {key: tuple(data[key]) for key in keys}
