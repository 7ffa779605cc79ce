"""Hide the secrets in a change's two sides, its patch and its changed fields."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

import orjson

from diffs.assess.redaction.scrubber import Scrubber
from diffs.assess.redaction.text_fields import scrub_fields
from diffs.model.change import Change, FieldChange
from diffs.model.paths import Key, Path, Scalar, Step, get_at, leaves, pointer
from diffs.model.values import ABSENT, SENSITIVE, UNKNOWN, Json, Object, dig
from diffs.secrets.find_in_fields import find_in_fields

# The fields of a Change that `redact_bodies` handles. The others only name the object.
BODY_FIELDS: Final = frozenset(
    {"before", "after", "patch", "fields", "conflicts", "sensitive", "unknown", "error", "details"}
)
# The fields of a FieldChange that hold values and paths.
_VALUE_FIELDS: Final = frozenset({"path", "before", "after", "before_at", "after_at"})
_IDENTITY: Final = frozenset(
    {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
)
_NAMING_FIELDS: Final = frozenset(
    {"name", "key", "kind", "image", "namespace", "secretName", "mountPath", "path", "type"}
)
_NAMING_MAPS: Final = frozenset({"labels", "matchLabels", "selector"})
_SHORTEST_SECRET_KEY: Final = 16
_NOT_IN_FIELD_NAMES = re.compile(r"[^A-Za-z_./-]")


class _Side:
    """Redacts one side of a change, or any part of it."""

    def __init__(
        self, body: Object | None, hidden: set[Path], scrubber: Scrubber, is_object: bool
    ) -> None:
        self.hidden = hidden
        self._body = body
        self._embedded: dict[Path, set[str]] = {}
        self._scrubber = scrubber
        self._identity = _IDENTITY if is_object else frozenset()
        # A CRD's descriptions are prose about passwords and tokens, never the things themselves.
        self._is_prose = is_object and dig(body, "kind") == "CustomResourceDefinition"
        self.shown_as_sensitive: set[Path] = set()

    def hides(self, path: Path | None) -> bool:
        if path is None or not self.hidden:
            return False
        return any(path[:end] in self.hidden for end in range(len(path) + 1))

    def visible_part(self, path: Path) -> Path:
        """Cut a path at a hidden value, since the keys below it are part of the secret."""
        return next((path[:end] for end in range(len(path)) if path[:end] in self.hidden), path)

    def whole(self, body: Json) -> Json:
        if not self.hidden and self._scrubber.is_surely_clean(body):
            return body
        return self.value(body, ())

    def part(self, value: Json, path: Path | None) -> Json:
        if value is ABSENT or value is None or path is None:
            return value
        return SENSITIVE if value != UNKNOWN and self.hides(path) else self.value(value, path)

    def embedded_part(self, value: Json, path: Path | None) -> Json:
        """Redact a field of the JSON document that the string at `path` holds."""
        if path is not None and path not in self._embedded:
            found = find_in_fields(orjson.loads(get_at(self._body, path))).secrets
            self._embedded[path] = {str(leaf) for _, leaf in leaves([f.value for f in found])}
        return self.part(value if path is None else _without(value, self._embedded[path]), path)

    def value(self, value: Json, path: Path) -> Json:
        if value is None or value == UNKNOWN:
            return value
        if path in self.hidden or self._scrubber.is_secret_number(value):
            shown: Json = SENSITIVE
        elif isinstance(value, dict):
            return self._map(value, path)
        elif isinstance(value, list):
            return [self.value(item, (*path, index)) for index, item in enumerate(value)]
        elif path in self._identity and isinstance(value, str):
            shown = self._scrubber.name(value)
        elif not isinstance(value, str) or self._is_prose:
            return value
        elif (shown := self._scrubber.text(value)) != value and _is_structural(path):
            shown = self._scrubber.text(value, structural=True)
        if shown == SENSITIVE:
            self.shown_as_sensitive.add(path)
        return shown

    def _map(self, mapping: Object, path: Path) -> Object:
        shown: Object = {}
        for key, child in mapping.items():
            name = _redact_key(key, self._scrubber)
            while name in shown:
                name += "'"
            shown[name] = self.value(child, (*path, key))
        return shown


def redact_bodies(
    change: Change, paths_in: Callable[[Object | None], set[Path]], scrubber: Scrubber
) -> Change:
    """`paths_in` says which fields of a side to hide whole."""
    is_empty = change.before is None and change.after is None
    if is_empty and not (change.details or change.error or change.conflicts):
        return change
    is_object = change.origin.by != "terraform"
    hidden = [{*paths_in(body), *change.sensitive} for body in (change.before, change.after)]
    if not (any(hidden) or change.error) and _is_surely_clean(change, scrubber):
        return change
    old = _Side(change.before, hidden[0], scrubber, is_object)
    new = _Side(change.after, hidden[1], scrubber, is_object)
    before, after = old.whole(change.before), new.whole(change.after)
    shown_as_sensitive = old.shown_as_sensitive | new.shown_as_sensitive
    sensitive = {_redact_path(path, scrubber) for path in shown_as_sensitive}
    return replace(
        change,
        before=before,
        after=after,
        sensitive=tuple(sorted(sensitive, key=pointer)),
        unknown=tuple(
            dict.fromkeys(_redact_path(new.visible_part(path), scrubber) for path in change.unknown)
        ),
        patch=new.whole(change.patch),
        fields=tuple(_redact_field(field, old, new, scrubber) for field in change.fields),
        conflicts=scrub_fields(change.conflicts, scrubber),
        error=change.error and scrubber.message(change.error),
        details=_Side(None, set(), scrubber, is_object).value(change.details, ("details",)),
    )


def _is_structural(path: Path) -> bool:
    return not (_NAMING_FIELDS.isdisjoint(path[-1:]) and _NAMING_MAPS.isdisjoint(path[-2:]))


def _is_surely_clean(change: Change, scrubber: Scrubber) -> bool:
    shown = [change.before, unshared(change.after, change.before), change.patch, change.details]
    shown += [change.fields, change.conflicts]
    return not any(field.embedded for field in change.fields) and scrubber.is_surely_clean(shown)


def unshared(new: Json, old: Json) -> Json:
    """Leave out the fields that both sides have as the very same value."""
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return new
    return {k: unshared(v, old.get(k)) for k, v in new.items() if v is not old.get(k, ABSENT)}


def _redact_field(field: FieldChange, old: _Side, new: _Side, scrubber: Scrubber) -> FieldChange:
    before, after, path = field.before, field.after, field.path
    if field.op != "move":
        part = _Side.embedded_part if field.embedded else _Side.part
        before, after = part(old, before, field.before_at), part(new, after, field.after_at)
    for side, at in ((old, field.before_at), (new, field.after_at)):
        if at is not None and side.hides(at):
            path = path[: len(side.visible_part(at))]
        if at is not None and side.hidden:
            path = _without_hidden_keys(path, at, side)
    shown: FieldChange = scrub_fields(field, scrubber, skip=_VALUE_FIELDS)
    return replace(
        shown,
        path=_redact_path(path, scrubber),
        before=before,
        after=after,
        hides_change=_is_partly_hidden(before)
        and _is_partly_hidden(after)
        and scrubber.hidden_in(field.before) != scrubber.hidden_in(field.after),
        before_at=field.before_at and _redact_path(field.before_at[: len(path)], scrubber),
        after_at=field.after_at and _redact_path(field.after_at[: len(path)], scrubber),
    )


def _without(value: Json, secrets: set[str]) -> Json:
    if isinstance(value, dict):
        return {key: _without(child, secrets) for key, child in value.items()}
    if isinstance(value, list):
        return [_without(item, secrets) for item in value]
    return SENSITIVE if type(value) in (str, int, float) and str(value) in secrets else value


def _without_hidden_keys(path: Path, at: Path, side: _Side) -> Path:
    """Blank the field that names a list item in a path, if that field is hidden."""

    def shown(step: Step, item: Path) -> Step:
        if not isinstance(step, Key):
            return step
        return Key(tuple((k, SENSITIVE if side.hides((*item, k)) else v) for k, v in step.fields))

    return tuple(shown(step, at[: depth + 1]) for depth, step in enumerate(path))


def _is_partly_hidden(shown: Json) -> bool:
    return isinstance(shown, str) and shown != SENSITIVE and SENSITIVE in shown


def _redact_key(key: str, scrubber: Scrubber) -> str:
    """Hide a key only if all of it is a secret and it does not look like a field name."""
    if scrubber.text(key, True) != SENSITIVE:
        return key
    return SENSITIVE if len(key) >= _SHORTEST_SECRET_KEY or _NOT_IN_FIELD_NAMES.search(key) else key


def _redact_path(path: Path, scrubber: Scrubber) -> Path:
    def scrubbed(value: Scalar) -> Scalar:
        if isinstance(value, str):
            return scrubber.text(value, True)
        return SENSITIVE if scrubber.is_secret_number(value) else value

    def redacted(step: Step) -> Step:
        if isinstance(step, Key):
            return Key(tuple((name, scrubbed(value)) for name, value in step.fields))
        return _redact_key(step, scrubber) if isinstance(step, str) else step

    return tuple(map(redacted, path))
