"""Parses files and inline strings as objects or as settings."""

from collections import deque

from diffs.kustomize.config.loader import File
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.nodes import (
    DIALECT,
    PATCH_DIALECT,
    Map,
    Node,
    Scalar,
    Seq,
    is_null,
    text_of,
    through_json,
    to_node,
)
from diffs.kustomize.resources.places import Place, Sheet
from diffs.load.documents import Document, Parser
from diffs.load.text import decode
from diffs.model.errors import InputError
from diffs.model.values import Json, dig


class NodeReader:
    def __init__(self, budget: BuildBudget) -> None:
        self._budget = budget
        self._settings = Parser(budget.limits)
        self._objects = Parser(budget.limits, DIALECT)
        self._patches = Parser(budget.limits, PATCH_DIALECT)

    def settings(self, source: File | Scalar) -> tuple[Json, Place]:
        """Parse the first document as YAML 1.1, and return it with its place."""
        for document, place in _parse(self._settings, source, edits=True):
            return document.value, place
        return None, Place(Sheet(source.name)) if isinstance(source, File) else source.place

    def nodes(self, source: File | Scalar, patch: bool = False) -> list[Node]:
        parsed = _parse(self._patches if patch else self._objects, source, patch)
        return [to_node(doc.value, place, doc.is_json) for doc, place in parsed]

    def objects(self, source: File | Scalar, patch: bool = False) -> list[Map]:
        return self.unpack(self.nodes(source, patch))

    def unpack(self, documents: list[Node]) -> list[Map]:
        """Unpack documents into objects. A List's items go last, unless it is the only document."""
        if len(documents) == 1 and dig(documents[0], "kind") in ("List", "ResourceList"):
            items = documents[0].get("items")
            documents = items if isinstance(items, Seq) else documents
        found, waiting = [], deque(documents)
        while waiting:
            node = waiting.popleft()
            if is_null(node) or node in ({}, []):
                continue
            if _kind(node).endswith("List") and "items" in node:
                waiting += _items(node["items"])
            else:
                self._budget.count_object()
                found.append(node)
        return found


def _parse(parser: Parser, source: File | Scalar, edits: bool) -> list[tuple[Document, Place]]:
    if isinstance(source, File):
        documents = parser.parse(decode(source.data, source.name, strict=True), source.name)
        return [(doc, Place(Sheet(source.name, doc, edits=edits))) for doc in documents]
    place, file = source.place, source.place.sheet.file
    try:
        documents = parser.parse(str(source), file)
    except InputError as error:
        located = place.error(error.cause, type(error))
        raise type(error)(located.cause, file, place.line_within(error.line)) from None
    return [(doc, Place(Sheet(file, doc, inside=place, edits=edits))) for doc in documents]


def _kind(node: Node) -> str:
    kind = text_of(dig(node, "kind"))
    if not kind:
        raise node.place.error("not a Kubernetes object: it has no kind")
    if not kind.endswith("List") and not text_of(dig(node, "metadata", "name")):
        raise node.place.error(f"the {kind} has no metadata.name")
    return kind


def _items(items: Node) -> list[Node]:
    if is_null(items):
        return []
    if not isinstance(items, Seq):
        raise items.place.error("must be a list")
    return list(through_json(items))
