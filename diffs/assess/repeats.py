"""Field edits and image changes that many objects share."""

from collections.abc import Iterable
from typing import Final

from diffs.assess.pods import containers
from diffs.model.change import Change, FieldChange
from diffs.model.paths import Path, describe
from diffs.model.review import ImageChange, Repeat
from diffs.model.values import Object, canonical, or_null

_FEWEST: Final = 2
# An exception is shared by at most this fraction of as many objects as the repeat.
_RARITY: Final = 3
_MOST_EXCEPTIONS: Final = 20


def find_repeats(changes: Iterable[Change]) -> tuple[Repeat, ...]:
    by_field: dict[tuple[str, Path], dict[bytes, tuple[FieldChange, list[str]]]] = {}
    for change in changes:
        for field in change.fields if change.action != "rejected" else ():
            if not field.ignored:
                edits = by_field.setdefault((change.kind, field.path), {})
                edits.setdefault(_signature(field), (field, []))[1].append(change.address)
    repeats = []
    for (kind, path), edits in by_field.items():
        groups = sorted(edits.values(), key=lambda edit: -len(edit[1]))
        most = len(groups[0][1])
        rare = [a for _, group in groups if len(group) * _RARITY <= most for a in group]
        for position, (field, addresses) in enumerate(groups):
            if len(addresses) >= _FEWEST:
                sides = or_null(field.before), or_null(field.after)
                exceptions = () if position else tuple(rare[:_MOST_EXCEPTIONS])
                repeats.append(
                    Repeat(kind, describe(path), field.op, *sides, tuple(addresses), exceptions)
                )
    return tuple(sorted(repeats, key=lambda repeat: -len(repeat.addresses)))


def _signature(field: FieldChange) -> bytes:
    return canonical([field.op, or_null(field.before), or_null(field.after)])


def find_images(changes: Iterable[Change]) -> tuple[ImageChange, ...]:
    """Images that are swapped, or that come with a new container."""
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
