"""Which lines set a field of a built object."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from diffs.kustomize.resources.nodes import Map, Node, Scalar
from diffs.kustomize.resources.places import Place
from diffs.load.trees import KUSTOMIZATION_FILES
from diffs.model.paths import Path, describe, get_at, locate
from diffs.model.provenance import Cause

_MOST_CAUSES: Final = 6


def explain(body: Map, path: Path) -> Sequence[Cause]:
    """Most direct first. A map or list also names the patches that removed something from it."""
    places = islice(_places(get_at(body, locate(body, path))), _MOST_CAUSES)
    return tuple(dict.fromkeys(map(_cause, places)))


def _cause(place: Place) -> Cause:
    """An edit is called by its entry in the kustomization, or else by its file."""
    sheet, entry = place.sheet, place.sheet.inside or place
    name = posixpath.basename(sheet.file)
    label = describe(entry.path[:2]) if name in KUSTOMIZATION_FILES else name
    return Cause(sheet.file, place.line, label if sheet.edits else None)


def _places(node: Node) -> Iterator[Place]:
    if isinstance(node, Scalar):
        yield node.place
        for earlier in node.basis:
            yield from _places(earlier)
    else:
        yield from reversed(node.removals)
        yield node.place
