"""Pass every text field of the model's classes through the scrubber, including new fields."""

from collections.abc import Collection, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, Final, Literal, get_origin

from diffs.assess.redaction.scrubber import Scrubber

# These fields identify something, so plain words in them stay. Any other field is a message.
NAME_FIELDS: Final = frozenset(
    {"address", "addresses", "changes", "applied_by", "definition", "scope", "exceptions"}
    | {"api_version", "kind", "namespace", "name", "cluster", "topology_name", "owner", "role"}
    | {"file", "roots", "unread", "patch", "variable", "manager", "field_manager"}
    | {"code", "rule", "strategy", "referrers", "target"}
)
# These fields hold the path of a field, and one of its keys may be a secret.
_PATH_FIELDS: Final = frozenset({"path", "source"})


def scrub_fields(value: Any, scrubber: Scrubber, skip: Collection[str] = (), name: str = "") -> Any:
    """Scrub a dataclass, but for its fields in `skip`. `name` is the field that holds `value`."""
    if isinstance(value, str):
        if name in NAME_FIELDS:
            return scrubber.name(value)
        return scrubber.text(value, True) if name in _PATH_FIELDS else scrubber.message(value)
    if isinstance(value, tuple | list):
        return type(value)(scrub_fields(item, scrubber, (), name) for item in value)
    if isinstance(value, dict):
        return {key: scrub_fields(item, scrubber) for key, item in value.items()}
    if not is_dataclass(value) or isinstance(value, type):
        return value
    parts = ((key, getattr(value, key)) for key in _text_fields(value.__class__) if key not in skip)
    changed = {
        key: shown
        for key, part in parts
        if part and (shown := scrub_fields(part, scrubber, (), key)) != part
    }
    return replace(value, **changed) if changed else value


def texts_in(values: Iterable[Any], skip: Collection[str] = ()) -> set[str]:
    """Collect the texts of many values of one type, one field at a time, which is fast."""
    present = list(filter(None, values))
    first = present[0] if present else None
    if isinstance(first, str):
        return set(present)
    if isinstance(first, tuple | list):
        return texts_in(chain.from_iterable(present))
    if not is_dataclass(first):
        return set()
    keys = (key for key in _text_fields(first.__class__) if key not in skip)
    return set().union(*(texts_in(map(attrgetter(key), present)) for key in keys))


@cache
def _text_fields(model: Any) -> tuple[str, ...]:
    """Leave out flags, numbers, and choices among our own words, such as an action."""
    return tuple(
        field.name
        for field in fields(model)
        if get_origin(field.type) is not Literal and field.type not in (bool, int, int | None)
    )
