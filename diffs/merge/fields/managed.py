"""metadata.managedFields, read and written."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Final, NamedTuple

import orjson

from diffs.merge.fields.sets import Element, FieldPath, FieldSet
from diffs.merge.fields.shape import DEDUCED, Shape
from diffs.model.values import Json, Object, as_list, as_map, canonical, dig

APPLY: Final = "Apply"
UPDATE: Final = "Update"


class Owner(NamedTuple):
    """An entry of managedFields. `record` holds all its keys except the field set."""

    record: Object
    fields: FieldSet

    @classmethod
    def applier(cls, manager: str, api_version: str, fields: FieldSet) -> "Owner":
        return cls({"manager": manager, "operation": APPLY, "apiVersion": api_version}, fields)

    @property
    def manager(self) -> str:
        return str(self.record.get("manager", ""))

    def is_applier(self, manager: str) -> bool:
        return self.manager == manager and wrote_by(self.record, APPLY)


def wrote_by(entry: Object, operation: str) -> bool:
    """Tell whether an entry records `operation` on the object itself, not on a subresource."""
    return entry.get("operation") == operation and not entry.get("subresource")


def entries_of(body: Json) -> list[Object]:
    entries = as_list(dig(body, "metadata", "managedFields"))
    return [entry for entry in entries if isinstance(entry, dict)]


def read_owners(body: Object, shape: Shape) -> list[Owner]:
    """Whatever cannot be understood is owned by nobody, as on the server."""
    owners = []
    for entry in entries_of(body):
        fields: FieldSet = set()
        _read(as_map(entry.get("fieldsV1")), shape, (), fields)
        owners.append(Owner({k: v for k, v in entry.items() if k != "fieldsV1"}, fields))
    return owners


def _read(node: Object, shape: Shape, path: FieldPath, found: FieldSet) -> None:
    for text, child in node.items():
        element = parse_element(text)
        if element is None:
            if text == "." and path:
                found.add(path)
            continue
        here = (*path, element)
        if not child or not isinstance(child, dict):
            found.add(here)
            continue
        inner = shape.child(element) if isinstance(element, str) else shape.element or DEDUCED
        if inner.atomic:
            # The schema has changed since: who owned a part now owns the whole.
            found.add(here)
        else:
            _read(child, inner, here, found)


@lru_cache(maxsize=16384)
def parse_element(text: str) -> Element | None:
    prefix = text[:2]
    if prefix == "f:":
        return text[2:]
    try:
        value = orjson.loads(text[2:])
        if prefix == "v:" or (prefix == "k:" and isinstance(value, dict)):
            return prefix.encode() + canonical(value)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        pass
    return None


def write_owners(owners: Iterable[Owner]) -> Iterator[Object]:
    for owner in owners:
        if owner.fields or owner.record.get("operation") == APPLY:
            tree = _tree(frozenset(owner.fields))
            yield owner.record | {"fieldsType": "FieldsV1", "fieldsV1": tree}


@lru_cache(maxsize=256)
def _tree(paths: frozenset[FieldPath]) -> Object:
    """Spell a set of fields. Objects made from one template have equal sets, and share this."""
    nodes: dict[FieldPath, Object] = {(): {}}

    def add(path: FieldPath) -> Object:
        above, last = path[:-1], path[-1]
        parent = nodes[above] if above in nodes else add(above)
        if not parent and above in paths:
            parent["."] = {}
        node = nodes[path] = parent[f"f:{last}" if isinstance(last, str) else last.decode()] = {}
        return node

    for path in paths:
        if path not in nodes:
            add(path)
    # Sets have no fixed order, and the same input must give the same bytes.
    tree: Object = orjson.loads(canonical(nodes[()]))
    return tree
