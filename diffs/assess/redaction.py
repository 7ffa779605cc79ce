"""Findings without their secrets. This runs once, before anything is shown or stored."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from diffs.assess.scrubber import Scrubber
from diffs.assess.secret_places import find_secrets
from diffs.model.change import Change, FieldChange
from diffs.model.findings import Findings
from diffs.model.fleet import Owner, Rollout
from diffs.model.paths import Key, Path, Step, get_at, leaves, pointer
from diffs.model.secrets import is_credential_field
from diffs.model.values import ABSENT, SENSITIVE, UNKNOWN, Json, Object

_IDENTITY: Final = frozenset(
    {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
)
_NAMING_FIELDS: Final = frozenset(
    {"name", "key", "kind", "image", "namespace", "secretName", "mountPath", "path", "type"}
)
_NAMING_MAPS: Final = frozenset({"labels", "matchLabels", "selector"})
_SHORTEST_SECRET_KEY: Final = 16


def scrubber_for(findings: Findings, inputs: Iterable[Object]) -> Scrubber:
    """Knows the secrets of every input, since an unchanged Secret's value may be copied."""
    secrets = set(findings.secrets)
    changes = [*findings.changes, *findings.drift]
    sides = [side for change in changes for side in (change.before, change.after) if side]
    for body in {id(body): body for body in (*inputs, *sides)}.values():
        secrets |= find_secrets(body).values
    for change in changes:
        marked = (get_at(s, p) for p in change.sensitive for s in (change.before, change.after))
        for value in marked:
            secrets.update(leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    of_objects = [change for change in changes if change.origin.by != "terraform"]
    public = {name for c in of_objects for name in (c.name, c.namespace or "", c.kind)}
    return Scrubber(secrets - {UNKNOWN}, public)


def redact(findings: Findings, scrubber: Scrubber) -> Findings:
    return Findings(
        changes=[_redact_change(change, scrubber) for change in findings.changes],
        drift=[_redact_change(change, scrubber) for change in findings.drift],
        rollouts=[_redact_rollout(rollout, scrubber) for rollout in findings.rollouts],
        owners=[_redact_owner(owner, scrubber) for owner in findings.owners],
        diagnostics=[replace(d, message=scrubber.message(d.message)) for d in findings.diagnostics],
    )


class _Side:
    """Redacts one side of a change, or any part of it."""

    def __init__(self, body: Object | None, marked: Iterable[Path], scrubber: Scrubber) -> None:
        self._hidden = find_secrets(body).paths.union(marked)
        self._scrubber = scrubber
        # A CRD's descriptions are prose about passwords and tokens, never the things themselves.
        self._is_prose = body is not None and body.get("kind") == "CustomResourceDefinition"
        self.shown_as_sensitive: set[Path] = set()

    def hides(self, path: Path | None) -> bool:
        return path is not None and any(path[:end] in self._hidden for end in range(len(path) + 1))

    def whole(self, body: Json) -> Json:
        if not self._hidden and self._scrubber.is_surely_clean(body):
            return body
        return self.value(body, ())

    def part(self, value: Json, path: Path | None) -> Json:
        if value is ABSENT or value is None or path is None:
            return value
        return SENSITIVE if value != UNKNOWN and self.hides(path) else self.value(value, path)

    def value(self, value: Json, path: Path) -> Json:
        if value is None or value == UNKNOWN:
            return value
        if self._hidden and path in self._hidden:
            shown: Json = SENSITIVE
        elif isinstance(value, dict):
            return self._map(value, path)
        elif isinstance(value, list):
            return [self.value(item, (*path, index)) for index, item in enumerate(value)]
        elif not isinstance(value, str) or self._is_prose or path in _IDENTITY:
            return value
        else:
            names_something = path[-1] in _NAMING_FIELDS or not _NAMING_MAPS.isdisjoint(path[-2:])
            shown = self._scrubber.text(value, names_something)
        if shown == SENSITIVE:
            self.shown_as_sensitive.add(path)
        return shown

    def _map(self, mapping: Object, path: Path) -> Object:
        shown: Object = {}
        for key, child in mapping.items():
            name = key if len(key) < _SHORTEST_SECRET_KEY else _redact_key(key, self._scrubber)
            while name in shown:
                name += "'"
            shown[name] = self.value(child, (*path, key))
        return shown


def _redact_change(change: Change, scrubber: Scrubber) -> Change:
    if change.before is None and change.after is None and not change.details and not change.error:
        return change
    old = _Side(change.before, change.sensitive, scrubber)
    new = _Side(change.after, change.sensitive, scrubber)
    before, after = old.whole(change.before), new.whole(change.after)
    shown_as_sensitive = old.shown_as_sensitive | new.shown_as_sensitive
    sensitive = {_redact_path(path, scrubber) for path in shown_as_sensitive}
    return replace(
        change,
        before=before,
        after=after,
        sensitive=tuple(sorted(sensitive, key=pointer)),
        patch=new.whole(change.patch),
        fields=tuple(_redact_field(field, old, new, scrubber) for field in change.fields),
        error=change.error and scrubber.message(change.error),
        details=_Side(None, (), scrubber).value(change.details, ("details",)),
    )


def _redact_field(field: FieldChange, old: _Side, new: _Side, scrubber: Scrubber) -> FieldChange:
    before, after, path = field.before, field.after, field.path
    if field.op != "move":
        before, after = old.part(before, field.before_at), new.part(after, field.after_at)
    if field.embedded and isinstance(path[-1], str) and is_credential_field(path[-1]):
        before, after = (side if side is ABSENT else SENSITIVE for side in (before, after))
    for side, at in ((old, field.before_at), (new, field.after_at)):
        # The keys below a hidden value are part of it.
        while at is not None and path and side.hides(at[: len(path) - 1]):
            path = path[:-1]
    return replace(
        field,
        path=_redact_path(path, scrubber),
        before=before,
        after=after,
        hides_change=_is_partly_hidden(before)
        and _is_partly_hidden(after)
        and scrubber.hidden_in(field.before) != scrubber.hidden_in(field.after),
        before_at=field.before_at and _redact_path(field.before_at[: len(path)], scrubber),
        after_at=field.after_at and _redact_path(field.after_at[: len(path)], scrubber),
    )


def _is_partly_hidden(shown: Json) -> bool:
    return isinstance(shown, str) and shown != SENSITIVE and SENSITIVE in shown


def _redact_key(key: str, scrubber: Scrubber) -> str:
    """Only a key that is a long secret outright: field names must stay readable."""
    is_secret = len(key) >= _SHORTEST_SECRET_KEY and scrubber.text(key, True) == SENSITIVE
    return SENSITIVE if is_secret else key


def _redact_path(path: Path, scrubber: Scrubber) -> Path:
    def redacted(step: Step) -> Step:
        if isinstance(step, Key):
            fields = [
                (k, scrubber.text(v, True) if isinstance(v, str) else v) for k, v in step.fields
            ]
            return Key(tuple(fields))
        return _redact_key(step, scrubber) if isinstance(step, str) else step

    return tuple(map(redacted, path))


def _redact_rollout(rollout: Rollout, scrubber: Scrubber) -> Rollout:
    reasons = (
        replace(r, message=scrubber.message(r.message), field=r.field and scrubber.message(r.field))
        for r in rollout.reasons
    )
    return replace(rollout, reasons=tuple(reasons))


def _redact_owner(owner: Owner, scrubber: Scrubber) -> Owner:
    groups = (replace(g, note=g.note and scrubber.message(g.note)) for g in owner.groups)
    return replace(owner, note=owner.note and scrubber.message(owner.note), groups=tuple(groups))
