"""Handles values that are known only after apply.

Each such value carries a tag, so that two different unknown values do not compare as equal. The
tags are removed before a plan is shown.
"""

from dataclasses import replace

import orjson

from diffs.gotemplate.unknown import MARKER, PATTERN
from diffs.model.change import Change
from diffs.model.paths import Key, Member, Path, Step, leaves
from diffs.model.values import RANDOM_SUFFIX, UNKNOWN, Json, Object, as_list, dig

_MARKER_BYTES = MARKER.encode()


def unknown_values(body: Json) -> dict[Path, str]:
    if _MARKER_BYTES not in orjson.dumps(body):
        return {}
    return {path: v for path, v in leaves(body) if isinstance(v, str) and MARKER in v}


def with_placeholders(body: Object) -> Object:
    """Writes the unknown part of a name as `xxxxx`, since an address needs a name."""
    metadata = dict(body["metadata"])
    for key in ("name", "generateName", "namespace"):
        if MARKER in metadata.get(key, ""):
            metadata[key] = PATTERN.sub(RANDOM_SUFFIX, metadata[key])
    return body | {"metadata": metadata}


def as_sent(body: Object) -> Object:
    """Prepares a body for the API server: names it, and drops owners whose uid is unknown."""
    metadata = with_placeholders(body)["metadata"]
    owners = as_list(metadata.pop("ownerReferences", None))
    if known := [owner for owner in owners if MARKER not in str(dig(owner, "uid"))]:
        metadata["ownerReferences"] = known
    return body | {"metadata": metadata}


def untagged(value: Json) -> Json:
    if isinstance(value, dict):
        return {PATTERN.sub(UNKNOWN, key): untagged(child) for key, child in value.items()}
    if isinstance(value, list):
        return [untagged(item) for item in value]
    return UNKNOWN if isinstance(value, str) and MARKER in value else value


def untag_change(change: Change) -> None:
    """Removes the tags. Call it after comparing, so that a different unknown value is a change."""
    if _MARKER_BYTES not in orjson.dumps([change.before, change.after]):
        return
    change.unknown = tuple(unknown_values(change.after))
    change.before, change.after = untagged(change.before), untagged(change.after)
    change.patch, change.details = untagged(change.patch), untagged(change.details)
    change.fields = tuple(
        replace(
            field,
            path=tuple(map(_untagged_step, field.path)),
            before=untagged(field.before),
            after=untagged(field.after),
        )
        for field in change.fields
    )


def _untagged_step(step: Step) -> Step:
    if isinstance(step, Key):
        return Key(tuple((name, untagged(value)) for name, value in step.fields))
    if isinstance(step, Member):
        return Member(untagged(step.value))
    return PATTERN.sub(UNKNOWN, step) if isinstance(step, str) else step
