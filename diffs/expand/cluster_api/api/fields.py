"""Reads and writes the fields of unvalidated objects, where any value may have the wrong type."""

from collections.abc import Container, Iterator

from diffs.model.values import ABSENT, Json, Object, as_list, as_map, dig

Keys = tuple[str, ...]


def keys(dotted: str) -> Keys:
    return tuple(dotted.split(".")) if dotted else ()


def text(value: Json, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def count(value: Json, *path: str) -> int | None:
    found = dig(value, *path)
    return found if type(found) is int else None


def maps(value: Json, *path: str) -> list[Object]:
    """Return the items of the list at `path` that are maps."""
    return [item for item in as_list(dig(value, *path)) if isinstance(item, dict)]


def name_of(body: Object) -> str:
    return text(body, "metadata", "name")


def version_of(body: Object) -> str:
    return str(body.get("apiVersion", "")).rpartition("/")[2]


def labels_of(value: Json) -> Object:
    return as_map(dig(value, "metadata", "labels"))


def annotations_of(value: Json) -> Object:
    return as_map(dig(value, "metadata", "annotations"))


def put(target: Object, path: Keys, value: Json) -> None:
    """Set a field, creating any missing parent maps."""
    for key in path[:-1]:
        if not isinstance(target.get(key), dict):
            target[key] = {}
        target = target[key]
    target[path[-1]] = value


def take(target: Json, path: Keys) -> Json:
    """Remove a field and any parent that it leaves empty. Return its value, or ABSENT."""
    if not isinstance(target, dict) or path[0] not in target:
        return ABSENT
    if len(path) == 1:
        return target.pop(path[0])
    value = take(target[path[0]], path[1:])
    if value is not ABSENT and not target[path[0]]:
        del target[path[0]]
    return value


def each(value: Json, pattern: Keys) -> Iterator[Object]:
    """Yield the maps at a path in which `*` stands for every item of a list."""
    if not pattern:
        if isinstance(value, dict):
            yield value
    elif pattern[0] == "*":
        for item in as_list(value):
            yield from each(item, pattern[1:])
    elif isinstance(value, dict):
        yield from each(value.get(pattern[0]), pattern[1:])


def without_empties(value: Json, kept: Container[str] = ()) -> Json:
    """Copy a value without nulls, empty maps and empty lists, except those under a `kept` key."""
    if isinstance(value, list):
        return [without_empties(item, kept) for item in value]
    if not isinstance(value, dict):
        return value
    pruned = {}
    for key, child in value.items():
        if key not in kept:
            child = without_empties(child, kept)
            if child is None or child == {} or child == []:
                continue
        pruned[key] = child
    return pruned
