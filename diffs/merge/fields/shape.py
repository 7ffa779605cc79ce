"""Reduce a schema to the parts that server-side apply needs: types, list keys and atomicity."""

from dataclasses import dataclass, field
from typing import Final

from diffs.model.values import Json, Object, as_list, as_map

MAP: Final = "object"
LIST: Final = "array"
# Whatever the value turns out to be: a map merges by key, a list is replaced.
ANY: Final = "any"
SCALAR: Final = "scalar"
_PLAIN_TYPES: Final = ("string", "integer", "number", "boolean")


@dataclass(slots=True, eq=False, repr=False)
class Shape:
    """`type` is one of the constants above, or a kind of scalar."""

    type: str
    fields: dict[str, "Shape"] = field(default_factory=dict)
    # A list's items, or a map's undeclared keys. Without it a map allows none.
    element: "Shape | None" = None
    # Replaced and owned whole. Every scalar is.
    atomic: bool = False
    # The key fields of a list, in order of name, with their defaults. A set has none.
    keys: tuple[tuple[str, Json], ...] = ()
    # The name of a built-in struct, such as `core.v1.Container`.
    name: str = ""

    def child(self, key: str) -> "Shape":
        return self.fields.get(key) or self.element or DEDUCED


DEDUCED: Final = Shape(ANY)
DEDUCED.element = DEDUCED


def shape_of_schema(schema: Object, metadata: Shape, open_ended: bool = False) -> Shape:
    """The shape that a CRD's OpenAPI schema describes. `metadata` is ObjectMeta's."""
    declared = schema.get("type")
    if declared in _PLAIN_TYPES:
        loose = declared == "string" and schema.get("format") not in (None, "", "byte")
        return Shape(SCALAR if loose else declared, atomic=True)
    # For merging, though not for pruning, this marker also covers everything below it.
    open_ended = open_ended or schema.get("x-kubernetes-preserve-unknown-fields") is True
    if declared == LIST:
        return _list_shape(schema, metadata, open_ended)
    shape = Shape(MAP if declared == MAP else ANY)
    shape.atomic = schema.get("x-kubernetes-map-type") == "atomic"
    for name, child in as_map(schema.get("properties")).items():
        shape.fields[name] = shape_of_schema(as_map(child), metadata, open_ended)
    others = schema.get("additionalProperties")
    if isinstance(others, dict):
        shape.element = shape_of_schema(others, metadata, open_ended)
    elif others is True or (others is None and (open_ended or not shape.fields)):
        shape.element = DEDUCED
    if schema.get("x-kubernetes-embedded-resource") is True:
        shape.fields |= resource_fields(metadata)
    return shape


def resource_fields(metadata: Shape) -> dict[str, Shape]:
    text = Shape("string", atomic=True)
    return {"apiVersion": text, "kind": text, "metadata": metadata}


def _list_shape(schema: Object, metadata: Shape, open_ended: bool) -> Shape:
    items = as_map(schema.get("items"))
    list_type = schema.get("x-kubernetes-list-type")
    names = as_list(schema.get("x-kubernetes-list-map-keys")) if list_type == "map" else []
    properties = as_map(items.get("properties"))
    return Shape(
        LIST,
        element=shape_of_schema(items, metadata, open_ended),
        atomic=not names and list_type != "set",
        keys=tuple(
            (name, as_map(properties.get(name)).get("default")) for name in sorted(map(str, names))
        ),
    )
