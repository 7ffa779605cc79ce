"""RFC 7386 JSON merge patches."""

from diffs.model.values import Json, same


def apply_merge_patch(target: Json, patch: Json) -> Json:
    """A new value that shares its untouched parts with `target`."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = apply_merge_patch(merged.get(key), value)
        else:
            merged[key] = value
    return merged


def make_merge_patch(before: Json, after: Json) -> Json:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    patch = {
        key: make_merge_patch(before.get(key), value)
        for key, value in after.items()
        if key not in before or not same(before[key], value)
    }
    return patch | {key: None for key in before if key not in after}
