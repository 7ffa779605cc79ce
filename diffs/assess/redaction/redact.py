"""Findings without their secrets. This runs once, before anything is shown or stored."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from diffs.assess.redaction.find_secrets import find_secrets, secrets_in
from diffs.assess.redaction.scrubber import Scrubber
from diffs.model.change import Change, FieldChange
from diffs.model.findings import Findings
from diffs.model.fleet import Owner, Rollout
from diffs.model.paths import Key, Path, Scalar, Step, get_at, leaves, pointer
from diffs.model.provenance import Cause
from diffs.model.secrets import is_credential_field
from diffs.model.values import ABSENT, SENSITIVE, UNKNOWN, Json, Object, dig

_IDENTITY: Final = frozenset(
    {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
)
_NAMING_FIELDS: Final = frozenset(
    {"name", "key", "kind", "image", "namespace", "secretName", "mountPath", "path", "type"}
)
_NAMING_MAPS: Final = frozenset({"labels", "matchLabels", "selector"})
_SHORTEST_SECRET_KEY: Final = 16
_DIGIT = re.compile(r"\d")


def scrubber_for(findings: Findings, inputs: Iterable[Object]) -> Scrubber:
    """Knows the secrets that the findings report or hold, and those of `inputs`."""
    changes = [*findings.changes, *findings.drift]
    sides = [side for change in changes for side in (change.before, change.after) if side]
    secrets = findings.secrets | secrets_in([*inputs, *sides])
    for change in changes:
        marked = (get_at(s, p) for p in change.sensitive for s in (change.before, change.after))
        for value in marked:
            secrets.update(str(leaf) for _, leaf in leaves(value) if type(leaf) in (str, int))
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

    def __init__(
        self, body: Object | None, marked: Iterable[Path], scrubber: Scrubber, is_object: bool
    ) -> None:
        self.hidden = find_secrets(body).paths.union(marked)
        self._scrubber = scrubber
        self._identity = _IDENTITY if is_object else frozenset()
        # A CRD's descriptions are prose about passwords and tokens, never the things themselves.
        self._is_prose = is_object and dig(body, "kind") == "CustomResourceDefinition"
        self.shown_as_sensitive: set[Path] = set()

    def hides(self, path: Path | None) -> bool:
        return path is not None and any(path[:end] in self.hidden for end in range(len(path) + 1))

    def visible_part(self, path: Path) -> Path:
        """The keys below a hidden value are part of it."""
        return next((path[:end] for end in range(len(path)) if path[:end] in self.hidden), path)

    def whole(self, body: Json) -> Json:
        if not self.hidden and self._scrubber.is_surely_clean(body):
            return body
        return self.value(body, ())

    def part(self, value: Json, path: Path | None) -> Json:
        if value is ABSENT or value is None or path is None:
            return value
        return SENSITIVE if value != UNKNOWN and self.hides(path) else self.value(value, path)

    def value(self, value: Json, path: Path) -> Json:
        if value is None or value == UNKNOWN:
            return value
        if path in self.hidden or self._scrubber.is_secret_number(value):
            shown: Json = SENSITIVE
        elif isinstance(value, dict):
            return self._map(value, path)
        elif isinstance(value, list):
            return [self.value(item, (*path, index)) for index, item in enumerate(value)]
        elif not isinstance(value, str) or self._is_prose or path in self._identity:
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
            name = _redact_key(key, self._scrubber)
            while name in shown:
                name += "'"
            shown[name] = self.value(child, (*path, key))
        return shown


def _redact_change(change: Change, scrubber: Scrubber) -> Change:
    if change.before is None and change.after is None and not change.details and not change.error:
        return change
    is_object = change.origin.by != "terraform"
    old = _Side(change.before, change.sensitive, scrubber, is_object)
    new = _Side(change.after, change.sensitive, scrubber, is_object)
    if not (old.hidden or new.hidden or change.error) and _is_surely_clean(change, scrubber):
        return change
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
        conflicts=tuple(replace(c, path=scrubber.text(c.path, True)) for c in change.conflicts),
        error=change.error and scrubber.message(change.error),
        details=_Side(None, (), scrubber, is_object).value(change.details, ("details",)),
    )


def _is_surely_clean(change: Change, scrubber: Scrubber) -> bool:
    shown = [change.before, change.after, change.patch, change.details]
    shown += [change.fields, change.conflicts]
    return not any(field.embedded for field in change.fields) and scrubber.is_surely_clean(shown)


def _redact_field(field: FieldChange, old: _Side, new: _Side, scrubber: Scrubber) -> FieldChange:
    before, after, path = field.before, field.after, field.path
    if field.op != "move":
        before, after = old.part(before, field.before_at), new.part(after, field.after_at)
    if field.embedded and isinstance(path[-1], str) and is_credential_field(path[-1]):
        before, after = (side if side is ABSENT else SENSITIVE for side in (before, after))
    for side, at in ((old, field.before_at), (new, field.after_at)):
        if at is not None and side.hides(at):
            path = path[: len(side.visible_part(at))]
        if at is not None and side.hidden:
            path = _without_hidden_keys(path, at, side)
    return replace(
        field,
        path=_redact_path(path, scrubber),
        before=before,
        after=after,
        because=_redact_causes(field.because, scrubber),
        hides_change=_is_partly_hidden(before)
        and _is_partly_hidden(after)
        and scrubber.hidden_in(field.before) != scrubber.hidden_in(field.after),
        before_at=field.before_at and _redact_path(field.before_at[: len(path)], scrubber),
        after_at=field.after_at and _redact_path(field.after_at[: len(path)], scrubber),
    )


def _without_hidden_keys(path: Path, at: Path, side: _Side) -> Path:
    """A list's item goes by the value of a field, which may itself be hidden."""

    def shown(step: Step, item: Path) -> Step:
        if not isinstance(step, Key):
            return step
        return Key(tuple((k, SENSITIVE if side.hides((*item, k)) else v) for k, v in step.fields))

    return tuple(shown(step, at[: depth + 1]) for depth, step in enumerate(path))


def _is_partly_hidden(shown: Json) -> bool:
    return isinstance(shown, str) and shown != SENSITIVE and SENSITIVE in shown


def _redact_key(key: str, scrubber: Scrubber) -> str:
    """Only a key that is a secret outright, and no likely field name: those must stay readable."""
    is_unusual = len(key) >= _SHORTEST_SECRET_KEY or (not key.isalpha() and _DIGIT.search(key))
    return SENSITIVE if is_unusual and scrubber.text(key, True) == SENSITIVE else key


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


def _redact_causes(causes: Iterable[Cause], scrubber: Scrubber) -> tuple[Cause, ...]:
    """A source is a path, and a key in it may be a secret."""
    return tuple(replace(c, source=c.source and scrubber.text(c.source, True)) for c in causes)


def _redact_rollout(rollout: Rollout, scrubber: Scrubber) -> Rollout:
    reasons = (
        replace(
            reason,
            message=scrubber.message(reason.message),
            field=reason.field and scrubber.message(reason.field),
            because=_redact_causes(reason.because, scrubber),
        )
        for reason in rollout.reasons
    )
    return replace(rollout, reasons=tuple(reasons))


def _redact_owner(owner: Owner, scrubber: Scrubber) -> Owner:
    groups = (replace(g, note=g.note and scrubber.message(g.note)) for g in owner.groups)
    return replace(owner, note=owner.note and scrubber.message(owner.note), groups=tuple(groups))
