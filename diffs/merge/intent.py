"""Cut an object down to the fields that its sender has an opinion on."""

from collections.abc import Callable

from diffs.merge.helper import PatchOptions
from diffs.model.paths import Path, overlaps, starts_with
from diffs.model.resource import without_server_fields
from diffs.model.values import Object

IDENTITY_PATHS: tuple[Path, ...] = (
    ("apiVersion",),
    ("kind",),
    ("metadata", "name"),
    ("metadata", "namespace"),
)


def filter_intent(body: Object, options: PatchOptions) -> Object:
    """`body` with only its identity and allowed paths, less ignored paths and server fields."""
    intent = without_server_fields(body)
    if options.allowed_paths is not None:
        allowed = IDENTITY_PATHS + options.allowed_paths
        intent = _drop(intent, (), allowed, lambda path: not is_allowed(path, allowed))
    if options.ignored_paths:
        intent = _drop(intent, (), options.ignored_paths, options.ignored_paths.__contains__)
    return intent


def is_allowed(path: Path, allowed: tuple[Path, ...]) -> bool:
    return any(overlaps(path, other) for other in allowed)


def _drop(
    value: Object, path: Path, listed: tuple[Path, ...], unwanted: Callable[[Path], bool]
) -> Object:
    kept = {}
    for key, child in value.items():
        here = (*path, key)
        if unwanted(here):
            continue
        leads_to_listed = any(len(p) > len(here) and starts_with(p, here) for p in listed)
        if leads_to_listed and isinstance(child, dict) and child:
            child = _drop(child, here, listed, unwanted)
            if not child:
                continue
        kept[key] = child
    return kept
