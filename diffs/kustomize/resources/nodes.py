"""Represents objects during a build as YAML nodes, whose types are resolved only at the end.

Kustomize edits YAML text in the same way. Every node records the place that wrote it, so provenance
survives any reordering.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeAlias

from diffs.kustomize.resources.places import Place, StepError
from diffs.load.parsing.scalars import Dialect, ScalarError, normal_number, read_number, read_plain
from diffs.model.values import Json

Node: TypeAlias = Any  # A Scalar, a Map or a Seq. None stands for a missing node.

STRING: Final = "str"
NULL: Final = "null"
UNTAGGED: Final = ""
_WORD_TAGS: Final = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), NULL),
    **dict.fromkeys(("true", "True", "TRUE", "false", "False", "FALSE"), "bool"),
}
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)?)?\Z",
    re.ASCII,
)
_NEEDS_QUOTES = re.compile(r"\A[\s#,\[\]{}&*!|>'\"%@`]|\A[-?:](\s|\Z)|\A---|:(\s|\Z)|\s#|\s\Z|\n")


class Scalar(str):
    """The text of a scalar. `basis` holds the earlier values that it was made from."""

    __slots__ = ("basis", "place", "quoted", "shared_by", "tag")
    basis: tuple[Node, ...]
    place: Place
    quoted: bool
    # The maps that share this node, because one label or annotation transformer added it to all.
    shared_by: Sequence["Map"]
    tag: str


class Removal(NamedTuple):
    """Records that the patch at `place` removed a key from a map, or an item from a list."""

    place: Place
    # The key, or the item. None stands for an item that is not known.
    removed: Node


class Map(dict[str, Node]):
    __slots__ = ("place", "removals")
    place: Place
    removals: tuple[Removal, ...]


class Seq(list[Node]):
    __slots__ = ("place", "removals")
    place: Place
    removals: tuple[Removal, ...]


class _Quoted(str):
    __slots__ = ()


class NotText(str):
    """Unquoted text that YAML reads as another type. Kustomize cannot print it as a key."""

    __slots__ = ()


def scalar(
    text: str, place: Place, tag: str = STRING, quoted: bool = False, basis: tuple[Node, ...] = ()
) -> Scalar:
    node = Scalar(text)
    node.place, node.tag, node.quoted, node.basis = place, tag, quoted, basis
    node.shared_by = ()
    return node


def new_map(place: Place, items: Iterable[tuple[str, Node]] = ()) -> Map:
    node = Map(items)
    node.place, node.removals = place, ()
    return node


def new_seq(place: Place, items: Iterable[Node] = ()) -> Seq:
    node = Seq(items)
    node.place, node.removals = place, ()
    return node


def _timestamp(text: str) -> str | None:
    """Format a YAML timestamp as Go prints it. Return None if the text is not a timestamp."""
    if not (found := _TIMESTAMP.match(text)) or (found[4] in ("T", "t")) != bool(found[9]):
        return None
    clock = [found[i] or "0" for i in (1, 2, 3, 5, 6, 7)]
    try:
        moment = datetime.fromisoformat("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}".format(*clock))
    except ValueError:
        return None
    fraction = f".{(found[8] or '')[:9]}".rstrip("0").rstrip(".")
    zone = "Z" if found[9] in (None, "+00:00", "-00:00") else found[9]
    return f"{moment.isoformat()}{fraction}{zone}"


def tag_of(text: str) -> str:
    """Return the type that go-yaml v3 gives an unquoted scalar."""
    if text in _WORD_TAGS:
        return _WORD_TAGS[text]
    return _numeric_tag(str(text)) if text[0] in "0123456789+-." else STRING


@lru_cache(maxsize=1024)
def _numeric_tag(text: str) -> str:
    if _timestamp(text):
        return "timestamp"
    try:
        if isinstance(read_number(text), str):
            return STRING
    except ScalarError:
        return "float"
    lower = text.lower()
    return "float" if "x" not in lower and ("." in lower or "e" in lower) else "int"


def plain_key(text: str) -> str:
    return str(text) if tag_of(text) == STRING else NotText(text)


DIALECT: Final = Dialect(plain_key, _Quoted, refuse_duplicate_keys=True, merge_overwrites=False)
PATCH_DIALECT: Final = Dialect(
    plain_key, _Quoted, first_duplicate_wins=True, merge_overwrites=False
)


def to_node(value: Json, place: Place, quoted: bool = False) -> Node:
    """Convert a parsed value to nodes. Pass `quoted` for JSON, where every string is quoted."""
    if isinstance(value, str):
        if type(value) is NotText:
            return scalar(value, place, tag_of(value))
        return scalar(value, place, STRING, quoted or type(value) is _Quoted)
    if isinstance(value, dict):
        node = new_map(place)
        for key, item in value.items():
            node[key] = to_node(item, place.child(key), quoted)
        return node
    if isinstance(value, list):
        return new_seq(place, [to_node(v, place.child(i), quoted) for i, v in enumerate(value)])
    text = "null" if value is None else str(value).lower()
    return scalar(text, place, tag_of(text))


def value_of(node: Scalar) -> Json:
    if node.tag == STRING:
        return str(node)
    seen = tag_of(node)
    if node.tag not in (UNTAGGED, seen) and (node.tag, seen) != ("float", "int"):
        raise node.place.error(f"the value does not fit a field of type {node.tag}")
    if seen == STRING or (node.quoted and node.tag in (UNTAGGED, seen)):
        return str(node)
    if seen == "timestamp":
        return _timestamp(node)
    try:
        return read_plain(str(node))
    except ScalarError as error:
        raise node.place.error(str(error)) from None


def to_json(node: Node, depth: int = 250) -> Json:
    if isinstance(node, Scalar):
        return str(node) if node.tag == STRING else value_of(node)
    if depth <= 0:
        raise RecursionError
    if isinstance(node, list):
        return [to_json(item, depth - 1) for item in node]
    if NotText in map(type, node):
        key = next(key for key in node if isinstance(key, NotText))
        raise node[key].place.error("kustomize needs this key in quotes, as it is not a string")
    mapping = {}
    for key, item in node.items():
        is_text = type(item) is Scalar and item.tag == STRING
        mapping[str(key)] = str(item) if is_text else to_json(item, depth - 1)
    return mapping


def reads_as_other_type(text: str) -> bool:
    """Tell whether YAML 1.1 or 1.2 would read this text, unquoted, as other than a string."""
    return tag_of(text) != STRING or isinstance(read_plain(text), bool)


def through_json(node: Node) -> Node:
    """Copy a node as a JSON round trip would: spellings are lost, and numbers are floats."""
    if isinstance(node, Scalar):
        value = value_of(node)
        if isinstance(value, str):
            quoted = bool(_NEEDS_QUOTES.search(value)) or reads_as_other_type(value)
            return scalar(value, node.place, STRING, quoted, node.basis)
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = normal_number(int(float(value)) if isinstance(value, int) else value)
        typed = to_node(_shortest(value), node.place)
        typed.basis = node.basis
        return typed
    if isinstance(node, Map):
        to_json(new_map(node.place, [(k, v) for k, v in node.items() if isinstance(k, NotText)]))
        twin: Map | Seq = new_map(node.place, [(k, through_json(v)) for k, v in node.items()])
    else:
        twin = new_seq(node.place, map(through_json, node))
    twin.removals = node.removals
    return twin


def _shortest(value: Json) -> Json:
    return NotText(repr(float(value))) if isinstance(value, int) and abs(value) > 2**53 else value


def copy(node: Node, place: Place | None = None) -> Node:
    """Copy a node deeply. If `place` is given, it becomes the first cause of every copied value."""
    if isinstance(node, Scalar):
        return node if place is None else scalar(node, place, node.tag, node.quoted, (node,))
    if isinstance(node, Map):
        return new_map(place or node.place, [(k, copy(v, place)) for k, v in node.items()])
    return new_seq(place or node.place, [copy(item, place) for item in node])


def weight(node: Node) -> int:
    """Estimate the budget steps for copying a node: about a tenth of its size in bytes."""
    if isinstance(node, str):
        return 10 + len(node) // 10
    if isinstance(node, dict):
        return 10 + sum(len(key) // 10 + weight(item) for key, item in node.items())
    return 10 + sum(map(weight, node))


def is_null(node: Node) -> bool:
    """Tell whether a node is null or missing."""
    return node is None or (isinstance(node, Scalar) and node.tag == NULL)


def text_of(node: Node) -> str:
    return node if type(node) is Scalar and node.tag != NULL else ""


def expect(node: Node, kind: type) -> None:
    if not is_null(node) and not isinstance(node, kind):
        names: dict[type, str] = {Scalar: "a single value", Map: "a map", Seq: "a list"}
        raise StepError(f"expected {names[kind]} but found {names[type(node)]}")


def overwrite(old: Node, new: Scalar) -> Scalar:
    """Return `new` with the quoting of the node that it replaces, which may change its type."""
    if old is None:
        quoted = new.quoted or (new.tag in (STRING, UNTAGGED) and reads_as_other_type(new))
    else:
        quoted = isinstance(old, Scalar) and old.quoted
    return new if quoted == new.quoted else scalar(new, new.place, new.tag, quoted, new.basis)


def put(mapping: Map, key: str, value: Scalar) -> None:
    assign(mapping, key, overwrite(mapping.get(key), value))


def assign(parent: Node, key: Any, value: Scalar) -> None:
    """Set a value. As in Kustomize, a label that several maps share changes in all of them."""
    old = parent.get(key) if isinstance(parent, Map) else None
    if isinstance(old, Scalar) and old.shared_by and old is not value:
        value = scalar(value, value.place, value.tag, value.quoted, value.basis)
        value.shared_by = old.shared_by
        for holder in old.shared_by:
            if holder.get(key) is old:
                holder[key] = value
    parent[key] = value
