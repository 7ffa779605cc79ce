"""Finds the lines that set or removed a field of a built object."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from diffs.kustomize import KUSTOMIZATION_FILES
from diffs.kustomize.resources.nodes import Map, Node, Scalar, Seq
from diffs.kustomize.resources.places import Place
from diffs.model.paths import Key, Member, Path, Step, describe, get_at, locate
from diffs.model.provenance import Cause

_MOST_CAUSES: Final = 6


def explain(body: Map, path: Path) -> Sequence[Cause]:
    """List the causes of a field, most direct first. This is a built object's `Explainer`."""
    found = locate(body, path)
    node = get_at(body, found)
    places = list(islice(_places(node), _MOST_CAUSES))
    beyond = path[len(found) : len(found) + 1]
    if beyond:
        step = path[len(found)]
        if not isinstance(node, Scalar):
            removals = reversed(node.removals)
            places = [r.place for r in removals if _names(step, r.removed)] or places
        elif isinstance(step, int) and not node.place.sheet.explainer:
            places[0] = node.place.text_line(step)
    return tuple(dict.fromkeys(cause for place in places for cause in _causes(place, beyond)))


def _names(step: Step, removed: Node) -> bool:
    """Tell whether a step of a path means the removed key or list item."""
    if removed is None:
        return True
    if isinstance(step, Key):
        return isinstance(removed, Map) and all(
            _is(removed[name], value) for name, value in step.fields if name in removed
        )
    return _is(removed, step.value if isinstance(step, Member) else step)


def _is(node: Node, value: object) -> bool:
    """Compare by text, since a node has no type until the build ends."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return not isinstance(node, Map | Seq) and bool(node == text)


def _causes(place: Place, beyond: Path) -> Sequence[Cause]:
    """Name a patch or transformer by its entry in the kustomization, or else by its file."""
    sheet, entry = place.sheet, place.sheet.inside or place
    if sheet.explainer:
        return sheet.explainer((*place.path, *beyond))
    name = posixpath.basename(sheet.file)
    label = describe(entry.path[:2]) if name in KUSTOMIZATION_FILES else name
    return (Cause(sheet.file, place.line, label if sheet.edits else None),)


def _places(node: Node) -> Iterator[Place]:
    yield node.place
    for earlier in node.basis if isinstance(node, Scalar) else ():
        yield from _places(earlier)
