"""Turn a manifest into what its tool sends to the API server."""

from collections.abc import Iterator
from contextlib import suppress

from diffs.appliers.choice import Choice
from diffs.merge.two_way import with_encoded_data
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.json_patch import JsonPatchError, apply_operation
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.outcome import Notice
from diffs.model.paths import Path, describe, get_at, locate, pointer
from diffs.model.values import ABSENT, Object, as_map, clone, dig, same
from diffs.secrets import sops


def as_sent(manifest: Object, choice: Choice) -> Object:
    if choice.decrypts and sops.is_encrypted(manifest):
        manifest = sops.without_sops_block(manifest)
    if choice.rules.tool != "flux":
        return manifest
    # Flux moves stringData to data, so that a key which leaves the manifest is removed.
    texts = as_map(manifest.get("stringData"))
    unknown = {k: v for k, v in texts.items() if sops.UNKNOWN_OR_CIPHERTEXT.search(str(v))}
    encoded = with_encoded_data(manifest)
    if unknown and encoded is not manifest:
        return encoded | {"data": encoded["data"] | unknown}
    return encoded


def with_own_metadata(manifest: Object, stored: Object, choice: Choice) -> Object:
    """Add the labels and annotations that the tool writes itself, as they are stored."""
    metadata: Object = {}
    for section, key in choice.rules.own_metadata(manifest, stored):
        if (value := dig(stored, "metadata", section, key)) is not None:
            metadata.setdefault(section, {})[key] = value
    merged: Object = apply_merge_patch(manifest, {"metadata": metadata}) if metadata else manifest
    return merged


def with_kept_values(manifest: Object, stored: Object, paths: tuple[Path, ...]) -> Object:
    """Copy the stored value of each path into the manifest, where the manifest has its parent."""
    kept = clone(manifest) if paths else manifest
    for path in paths:
        value, place = get_at(stored, path), locate(kept, path)
        if len(place) == len(path):
            operation = {"op": "remove" if value is ABSENT else "replace", "path": pointer(place)}
        elif value is not ABSENT and all(isinstance(step, str) for step in path[len(place) :]):
            for step in reversed(path[len(place) + 1 :]):
                value = {step: value}
            operation = {"op": "add", "path": pointer((*place, path[len(place)]))}
        else:
            continue
        with suppress(JsonPatchError):  # The manifest has a scalar where the path needs a map.
            apply_operation(kept, operation if value is ABSENT else operation | {"value": value})
    return kept


def ignored_edits(manifest: Object, previous: Object, choice: Choice) -> Iterator[Notice]:
    for path in choice.applier.kept_paths:
        if not same(get_at(manifest, path), get_at(previous, path)):
            message = f"Editing {describe(path)} has no effect: {choice.rules.name} ignores it."
            yield Notice("warning", NO_EFFECT, message)
