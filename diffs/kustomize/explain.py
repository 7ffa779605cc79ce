"""Which lines set a field of a built object."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from diffs.kustomize.nodes import Map, Node, Scalar
from diffs.kustomize.places import Place
from diffs.model.paths import Path, get_at, locate
from diffs.model.provenance import Cause

_MOST_CAUSES: Final = 6


def explain(body: Map, path: Path) -> Sequence[Cause]:
    """Most direct first. A map or list also names the patches that removed something from it."""
    places = islice(_places(get_at(body, locate(body, path))), _MOST_CAUSES)
    return tuple(dict.fromkeys(place.cause for place in places))


def _places(node: Node) -> Iterator[Place]:
    if isinstance(node, Scalar):
        yield node.place
        for earlier in node.basis:
            yield from _places(earlier)
    else:
        yield from reversed(node.removals)
        yield node.place
