"""Applies RFC 6902 patches to nodes, as leniently as the library that Kustomize uses."""

from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.identity import INTERNAL, meta_map, set_meta_map
from diffs.kustomize.resources.nodes import (
    Map,
    Node,
    Removal,
    copy,
    through_json,
    to_json,
    to_node,
    weight,
)
from diffs.kustomize.resources.places import Place, StepError
from diffs.model.json_patch import JsonPatchError, apply_operation
from diffs.model.paths import get_at, parse_pointer
from diffs.model.values import Json, Object, or_null


def apply_json_patch(
    body: Map, operations: list[Object], place: Place, budget: BuildBudget
) -> None:
    internal = {k: v for k, v in meta_map(body, "annotations").items() if k.startswith(INTERNAL)}
    budget.spend(weight(body) // 10)
    body.update(through_json(body))
    for position, operation in enumerate(operations):
        try:
            _apply(body, operation, place.child(position), budget)
        except JsonPatchError as error:
            where = place.child(position).cause
            raise StepError(f"operation {position + 1} ({where}): {error}") from None
    set_meta_map(body, "annotations", meta_map(body, "annotations") | internal)


def _pointer(text: Json) -> Json:
    """Drop any text before a pointer's first slash, as Kustomize does."""
    return text[text.index("/") :] if isinstance(text, str) and "/" in text else text


def _apply(body: Map, operation: Object, place: Place, budget: BuildBudget) -> None:
    op, path = operation.get("op"), _pointer(operation.get("path"))
    if op == "test":
        apply_operation(to_json(body), {**operation, "path": path}, lenient=True)
        return
    if op == "remove":
        _remove(body, path, place)
        return
    if op in ("copy", "move"):
        source = _pointer(operation.get("from"))
        value = copy(_read(body, source, place), place)
        if op == "move":
            _remove(body, source, place)
        op = "add"
    else:
        value = through_json(to_node(operation.get("value"), place.child("value")))
    budget.spend(weight(value))
    if op == "replace" and path == "" and isinstance(value, Map):
        body.clear()
        body.update(value)
        return
    # apply_operation would copy the node as JSON and lose its provenance. Let it add a null, and
    # put the node there.
    *above, last = apply_operation(body, {"op": op, "path": path}, lenient=True)
    get_at(body, tuple(above))[last] = value


def _remove(body: Map, path: Json, place: Place) -> None:
    item = or_null(get_at(body, parse_pointer(str(path), body)))
    *above, last = apply_operation(body, {"op": "remove", "path": path}, lenient=True)
    removal = Removal(place, last if isinstance(last, str) else item)
    get_at(body, tuple(above)).removals += (removal,)


def _read(body: Map, path: Json, place: Place) -> Node:
    """Return the node at a JSON pointer. A missing key reads as null."""
    plain = to_json(body)
    found = apply_operation(plain, {"op": "replace", "path": path}, lenient=True)
    parent = get_at(body, found[:-1])
    missing = isinstance(parent, Map) and found[-1] not in parent
    return to_node(None, place) if missing else parent[found[-1]]
