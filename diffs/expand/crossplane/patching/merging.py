"""Merges a patched value with the existing value, by the rules of Go's mergo library."""

from typing import Final, NamedTuple

from diffs.expand.crossplane.values.errors import PatchError
from diffs.gotemplate.unknown import is_unknown, tagged
from diffs.model.values import ABSENT, Json, canonical


class MergePolicy(NamedTuple):
    keep_values: bool = False
    append_lists: bool = False


POLICIES: Final = {
    "Replace": None,
    "MergeObjects": MergePolicy(keep_values=True),
    "MergeObject": MergePolicy(keep_values=True),
    "MergeObjectsAppendArrays": MergePolicy(keep_values=True, append_lists=True),
    "ForceMergeObjects": MergePolicy(),
    "ForceMergeObjectsAppendArrays": MergePolicy(append_lists=True),
    "AppendArray": MergePolicy(append_lists=True),
}


def merge(target: Json, source: Json, how: MergePolicy) -> Json:
    """Returns the merged value, which may share parts with both arguments."""
    if target is None or source is None:
        return source
    if how.append_lists and isinstance(target, list) and isinstance(source, list):
        present = set(map(canonical, target))
        return target + [item for item in source if canonical(item) not in present] or None
    return _merged(target, source, how)


def _merged(target: Json, source: Json, how: MergePolicy) -> Json:
    if source is None:
        return target if how.keep_values else None
    if target is ABSENT or target is None:
        return source
    containers = isinstance(target, dict | list) or isinstance(source, dict | list)
    if containers and (is_unknown(target) or is_unknown(source)):
        return tagged(target, source, how)
    if isinstance(target, dict) and isinstance(source, dict):
        entries = {k: _merged(target.get(k, ABSENT), value, how) for k, value in source.items()}
        return target | {key: value for key, value in entries.items() if value is not ABSENT}
    if how.append_lists and isinstance(source, list):
        if not isinstance(target, list):
            raise PatchError("a list cannot be appended to something that is not a list")
        return target + source
    return target if how.keep_values and target else source
