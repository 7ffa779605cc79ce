"""Find the field edits and image changes that several objects share."""

from collections.abc import Iterable
from typing import Final

from diffs.assess.pods import containers
from diffs.model.change import Change, FieldChange
from diffs.model.paths import Path, describe
from diffs.model.review import ANY_KIND, ImageChange, Repeat
from diffs.model.values import Object, canonical, or_null

_FEWEST: Final = 2
# Another edit of the field is an exception if the repeat has this many times its objects.
_RARITY: Final = 3
_MOST_EXCEPTIONS: Final = 20


def find_repeats(changes: Iterable[Change]) -> tuple[Repeat, ...]:
    by_field: dict[tuple[str, Path], dict[bytes, tuple[FieldChange, list[Change]]]] = {}
    for change in changes:
        for field in change.fields if change.action != "rejected" else ():
            if not field.ignored:
                kind = ANY_KIND if field.is_label_or_annotation else change.kind
                edits = by_field.setdefault((kind, field.path), {})
                edits.setdefault(_signature(field), (field, []))[1].append(change)
    repeats = []
    for (_, path), edits in by_field.items():
        groups = sorted(edits.values(), key=lambda edit: -len(edit[1]))
        most = len(groups[0][1])
        rare = [c.address for _, group in groups if len(group) * _RARITY <= most for c in group]
        for position, (field, sharing) in enumerate(groups):
            if len(sharing) >= _FEWEST:
                kind = sharing[0].kind if len({c.kind for c in sharing}) == 1 else ANY_KIND
                addresses = tuple(change.address for change in sharing)
                sides = or_null(field.before), or_null(field.after)
                exceptions = () if position else tuple(rare[:_MOST_EXCEPTIONS])
                repeats.append(
                    Repeat(kind, describe(path), field.op, *sides, addresses, exceptions)
                )
    return tuple(sorted(repeats, key=lambda repeat: -len(repeat.addresses)))


def _signature(field: FieldChange) -> bytes:
    return canonical([field.op, or_null(field.before), or_null(field.after)])


def find_images(changes: Iterable[Change]) -> tuple[ImageChange, ...]:
    """List the images that are swapped, added or removed, with the objects that use them."""
    found: dict[tuple[str | None, str | None], dict[str, None]] = {}
    for change in changes:
        if change.after is not None and change.action != "rejected":
            old, new = _images(change.before), _images(change.after)
            for name in {**old, **new}:
                if old.get(name) != new.get(name):
                    found.setdefault((old.get(name), new.get(name)), {})[change.address] = None
    return tuple(ImageChange(*images, tuple(addresses)) for images, addresses in found.items())


def _images(body: Object | None) -> dict[str, str]:
    return {str(c.get("name")): str(c["image"]) for c in containers(body) if c.get("image")}
