"""Find who last set a field of a stored object, from its managedFields and with no schema."""

import orjson

from diffs.merge.fields.managed import entries_of
from diffs.model.paths import Key, Path, Step
from diffs.model.values import Object, as_map, same


def last_writer(stored: Object, path: Path) -> Object:
    """Return the newest managedFields entry that owns the field or a part of it, or {}."""
    owning = (entry for entry in entries_of(stored) if _owns(as_map(entry.get("fieldsV1")), path))
    return max(owning, key=lambda entry: str(entry.get("time", "")), default={})


def _owns(node: Object, path: Path) -> bool:
    for depth, step in enumerate(path):
        if not node:  # An atomic value is owned whole, with all that is below it.
            return depth > 0
        child = next((child for key, child in node.items() if _names(key, step)), None)
        if child is None:
            return False
        node = as_map(child)
    return True


def _names(element: str, step: Step) -> bool:
    kind, _, text = element.partition(":")
    if isinstance(step, str | int):
        return (kind, text) == ("f" if isinstance(step, str) else "i", str(step))
    if isinstance(step, Key):
        return kind == "k" and step.matches(orjson.loads(text))
    return kind == "v" and same(orjson.loads(text), step.value)
