"""Reads managedFields, and converts them between API versions as the API server does."""

import orjson

from diffs.expand.cluster_api.api.conversion import at_version, moves_of
from diffs.expand.cluster_api.api.fields import annotations_of, maps, text, version_of
from diffs.expand.cluster_api.api.names import FIELD_MANAGER
from diffs.expand.cluster_api.api.schemas import is_atomic, list_keys
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import Json, Object, as_map, canonical, dig, same

_CONTROLLERS = (FIELD_MANAGER, "manager")


def convert(stored: Object, api_version: str) -> Object:
    """Convert a stored object to another API version, with its managedFields and last-applied."""
    version = api_version.rpartition("/")[2]
    entries = maps(stored, "metadata", "managedFields")
    if moves_of(stored) is None:
        return at_version(stored, version)
    metadata = as_map(stored.get("metadata"))
    if any(_is_foreign(entry, version) for entry in entries):
        converted = [_convert_entry(stored, entry, api_version) for entry in entries]
        metadata = metadata | {"managedFields": converted}
    applied = _last_applied(stored)
    if applied and version_of(applied) != version:
        record = canonical(at_version(applied, version)).decode() + "\n"
        metadata = metadata | {"annotations": annotations_of(stored) | {LAST_APPLIED: record}}
    converted_body = at_version(stored, version)
    if metadata is stored.get("metadata"):
        return converted_body
    return converted_body | {"metadata": metadata}


def written_spec(stored: Object) -> Object | None:
    """Extract the part of `spec` that clients sent. Return None if the object records no owners."""
    if applied := _last_applied(stored):
        return as_map(at_version(applied, version_of(stored)).get("spec"))
    entries = maps(convert(stored, stored["apiVersion"]), "metadata", "managedFields")
    if not entries:
        return None
    fields: Json = {}
    for entry in entries:
        if entry.get("manager") not in _CONTROLLERS:
            fields = apply_merge_patch(fields, as_map(dig(entry, "fieldsV1", "f:spec")))
    return as_map(_extract(stored.get("spec"), fields))


def is_applied(stored: Object, desired: Object) -> bool:
    """Tell whether the controller's apply is certain to be a no-op, without emulating the apply."""
    entries = maps(stored, "metadata", "managedFields")
    ours = [entry for entry in entries if entry.get("manager") == FIELD_MANAGER]
    if (
        len(ours) != 1
        or not ours[0].get("apiVersion") == stored["apiVersion"] == desired["apiVersion"]
    ):
        return False
    return all(
        _holds(
            dig(stored, *path),
            dig(desired, *path),
            dig(ours[0], "fieldsV1", *(f"f:{key}" for key in path)),
        )
        for path in (("spec",), ("metadata", "labels"), ("metadata", "annotations"))
    )


def _holds(stored: Json, desired: Json, owned: Json) -> bool:
    """Tell whether `stored` has every field of `desired`, and `desired` every `owned` field."""
    if desired is None:
        return owned is None
    if not (
        owned and isinstance(owned, dict) and isinstance(stored, dict) and isinstance(desired, dict)
    ):
        return same(stored, desired)
    return all(key == "." or key[2:] in desired for key in owned) and all(
        value is not None and _holds(stored.get(key), value, owned.get(f"f:{key}"))
        for key, value in desired.items()
    )


def _last_applied(stored: Object) -> Object | None:
    applied = _parse(text(annotations_of(stored), LAST_APPLIED))
    return applied if text(applied, "apiVersion") else None


def _parse(document: str) -> Json:
    try:
        return orjson.loads(document) if document else None
    except orjson.JSONDecodeError:
        return None


def _is_foreign(entry: Object, version: str) -> bool:
    return version_of(entry) != version and bool(dig(entry, "fieldsV1", "f:spec"))


def _convert_entry(stored: Object, entry: Object, api_version: str) -> Object:
    """Convert one managedFields entry: extract its fields, convert them, and list them again."""
    version = api_version.rpartition("/")[2]
    if not _is_foreign(entry, version):
        return entry | {"apiVersion": api_version}
    seen = at_version(stored, version_of(entry))
    owned = _extract(seen.get("spec"), entry["fieldsV1"]["f:spec"])
    spec = at_version(seen | {"spec": owned}, version).get("spec")
    fields = entry["fieldsV1"] | {"f:spec": _fields_of(spec, "spec", stored["kind"], version)}
    return entry | {"apiVersion": api_version, "fieldsV1": fields}


def _extract(value: Json, fields: Json, key: str = "") -> Json:
    fields = as_map(fields)
    if isinstance(value, dict) and (fields or not is_atomic(key, "v1beta1")):
        return {
            name: _extract(child, fields[f"f:{name}"], name)
            for name, child in value.items()
            if f"f:{name}" in fields
        }
    if isinstance(value, list) and fields:
        keyed = [(as_map(_parse(k[2:])), below) for k, below in fields.items() if k[:2] == "k:"]
        return [
            _extract(item, below) | identity
            for item in map(as_map, value)
            for identity, below in keyed
            if all(item.get(name) == wanted for name, wanted in identity.items())
        ]
    return value


def _fields_of(value: Json, key: str, kind: str, version: str) -> Object:
    if isinstance(value, dict) and not is_atomic(key, version):
        return {f"f:{k}": _fields_of(child, k, kind, version) for k, child in value.items()}
    if isinstance(value, list) and (names := list_keys(kind, key)):
        return {
            "k:" + canonical({name: item.get(name) for name in names}).decode(): (
                {".": {}} | _fields_of(item, "", kind, version)
            )
            for item in map(as_map, value)
        }
    return {}
