"""The masks that a plan keeps beside its values: what is unknown, and what is sensitive."""

from collections.abc import Iterator

from diffs.model.paths import Path
from diffs.model.values import UNKNOWN, Json, as_list, as_map


def marked_paths(mask: Json, path: Path = ()) -> Iterator[Path]:
    if mask is True:
        yield path
    elif isinstance(mask, dict):
        for key, child in mask.items():
            yield from marked_paths(child, (*path, key))
    elif isinstance(mask, list):
        for index, child in enumerate(mask):
            yield from marked_paths(child, (*path, index))


def with_unknowns(value: Json, mask: Json) -> Json:
    """A plan leaves an unknown key out and makes an unknown item null; both would look removed."""
    if mask is True:
        return UNKNOWN
    if not any(True for _ in marked_paths(mask)):
        return value
    if isinstance(mask, dict):
        known = as_map(value)
        marked = (key for key in mask if any(True for _ in marked_paths(mask[key])))
        return known | {key: with_unknowns(known.get(key), mask[key]) for key in marked}
    items = [*as_list(value), *[None] * (len(mask) - len(as_list(value)))]
    return [with_unknowns(item, mask[i] if i < len(mask) else None) for i, item in enumerate(items)]
