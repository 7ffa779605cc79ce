"""Collects the findings of one unit."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Final, NamedTuple

import orjson

from diffs.compare.changes import describe_change
from diffs.expand.crossplane.api import labels
from diffs.expand.crossplane.api.managed_resources import note_external_effects
from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.crossplane.values.secrets import secret_values
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import untag_change
from diffs.gotemplate.unknown import PATTERN
from diffs.model.change import Change, FieldChange
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.findings import Findings
from diffs.model.fleet import Owner, Verdict
from diffs.model.outcome import Outcome
from diffs.model.paths import Locator, Path, describe, get_at, leaves
from diffs.model.provenance import Cause, Origin, first_changed_line, in_old_version
from diffs.model.resource import Address, Resource
from diffs.model.values import ABSENT, UNKNOWN, Object

_MISPRINT: Final = re.compile(r"<no value>|%!\w?\(")
_NO_VALUE: Final = "`<no value>` in it, as the template reads a field that is not there"
_BAD_FORMAT: Final = "`%!` in it, as a format does not fit the type or number of its values"


class PredictedObject(NamedTuple):
    """Holds one composed resource or composite. `old` or `new` may be missing."""

    body: Object
    owner: Composite
    key: str | None
    old: Traced | None
    new: Traced | None
    # Crossplane has yet to generate the name, so the name does not identify the object.
    is_generated: bool


class UnitReport:
    def __init__(self, edits: Edits) -> None:
        self.findings = Findings()
        self._edits, self._submitted = edits, edits.world.submitted
        self._taken: set[Address] = set()
        # The addresses under which composites are listed, by trail.
        self._listed: dict[str, str] = {}

    def has(self, address: Address) -> bool:
        return address in self._taken

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that discards all that is reported from now on, except secrets."""
        found = self.findings
        changes, diagnostics, owners = len(found.changes), len(found.diagnostics), len(found.owners)
        taken, listed = set(self._taken), dict(self._listed)

        def rewind() -> None:
            del found.changes[changes:], found.diagnostics[diagnostics:], found.owners[owners:]
            self._taken, self._listed = set(taken), dict(listed)

        return rewind

    def keep_secrets(self, *objects: Traced | None) -> None:
        for traced in filter(None, objects):
            self.findings.secrets.update(secret_values(traced))

    def change(
        self, predicted: PredictedObject, outcome: Outcome, pending: str | None = None
    ) -> Change:
        found = describe_change(Resource(predicted.body, _origin(predicted), lambda _: ()), outcome)
        change = found.changes[0]
        change.address = self._address(predicted)
        change.fields = tuple(_explained(change.fields, predicted))
        change.sensitive = _sensitive(predicted, change)
        if pending and change.action == "create":
            change.details["pending"] = _plain(pending)
        effects = note_external_effects(change, bool(predicted.owner.address.namespace))
        diagnostics = [*found.diagnostics, *effects, *_misprints(predicted, change)]
        untag_change(change)
        self.keep_secrets(predicted.old, predicted.new)
        if change.action == "unchanged":
            self.findings.unchanged.append(predicted.body)
        self.findings.changes.append(change)
        self.findings.diagnostics += (replace(d, address=change.address) for d in diagnostics)
        if change.has_changes and (traced := predicted.new or predicted.old):
            self.warn_of_readers(Address.of(predicted.body), change.address, traced)
        return change

    def warn_of_readers(self, address: Address, listed: str, changed: Traced) -> None:
        """Warns that other composites may read a changed object. Units share no results."""
        if readers := self._edits.readers(address):
            message = (
                f"Composites that use {', '.join(readers)} may read this {address.kind}. "
                "The plan does not show how the change affects them."
            )
            self.add_diagnostic("warning", "not-followed", message, listed, changed.origin())

    def add_diagnostic(
        self, severity: Severity, code: str, message: str, address: str, where: Cause
    ) -> None:
        diagnostic = Diagnostic(severity, code, _plain(message), address, where.file, where.line)
        self.findings.diagnostics.append(diagnostic)

    def fail(self, composite: Composite, error: CompositionError) -> Verdict:
        unknown = error.code != CompositionError.code
        verb = "cannot be predicted" if unknown else "would fail to compose"
        message = f"{_title(composite)} {verb}: {error}."
        where = error.where if error.where.file else composite.xr.origin()
        self.add_diagnostic("error", error.code, message, self.address_of(composite), where)
        return "unknown" if unknown else "error"

    def owner(
        self,
        composite: Composite,
        composition: str | None,
        verdict: Verdict,
        note: str | None = None,
        changes: Iterable[Change] = (),
    ) -> None:
        address = composite.address
        definition = composition and str(Address(labels.GROUP, "Composition", None, composition))
        self.findings.owners.append(
            Owner(
                by="crossplane",
                address=self.address_of(composite),
                kind=address.kind,
                namespace=address.namespace,
                name=address.name,
                definition=definition,
                verdict=verdict,
                note=note and _plain(note),
                changes=tuple(change.address for change in changes),
            )
        )

    def address_of(self, composite: Composite) -> str:
        return self._listed.get(composite.lineage.trail) or str(composite.address)

    def _address(self, predicted: PredictedObject) -> str:
        address, lineage = Address.of(predicted.body), predicted.owner.lineage
        trail = lineage.trail if predicted.key is None else lineage.below(predicted.key).trail
        ambiguous = predicted.is_generated or address in self._taken or address in self._submitted
        listed = f"{address}@{trail}" if ambiguous else str(address)
        if predicted.new is not None and self._listed.get(trail) == listed:
            listed += "+"  # The resource is deleted and then created again.
        self._taken.add(address)
        self._listed[trail] = listed
        return listed


def _title(composite: Composite) -> str:
    address, own = composite.address, composite.metadata["labels"]
    name = "/".join(filter(None, (address.namespace, address.name)))
    claim = f"{own.get(labels.CLAIM_NAMESPACE)}/{own.get(labels.CLAIM_NAME)}"
    return f"{address.kind} {name}" + (f" (claim {claim})" if own.get(labels.CLAIM_NAME) else "")


def _plain(text: str) -> str:
    return PATTERN.sub(UNKNOWN, text)


def _origin(predicted: PredictedObject) -> Origin:
    traced = predicted.new or predicted.old
    cause = traced.origin() if traced else Cause()
    role = None if predicted.key is None or labels.is_anonymous(predicted.key) else predicted.key
    return Origin("crossplane", cause.file, cause.line, predicted.owner.address.name, role)


def _misprints(predicted: PredictedObject, change: Change) -> Iterator[Diagnostic]:
    """Warns of formatting mistakes. Go does not fail on them, but prints a marker into the text."""
    new = predicted.new
    if (
        new is None
        or not change.has_changes
        or not _MISPRINT.search(orjson.dumps(new.body).decode())
    ):
        return
    for path, value in leaves(new.body):
        is_new = isinstance(value, str) and value != get_at(change.before, path)
        if is_new and (found := _MISPRINT.search(value)):
            cause = _NO_VALUE if found[0] == "<no value>" else _BAD_FORMAT
            where = next(iter(new.explain(path)), new.origin())
            message = _plain(f"{describe(path)} is written with {cause}.")
            yield Diagnostic("warning", "misprint", message, change.address, where.file, where.line)


def _explained(fields: Iterable[FieldChange], predicted: PredictedObject) -> Iterator[FieldChange]:
    new, old = predicted.new, predicted.old
    in_new, in_old = (Locator(side and side.body) for side in (new, old))
    for field in fields:
        causes = _causes_of(new, in_new, field)
        if new is not None and not causes:
            causes = new.skips(field.before_at or field.path)
        if old is not None and not any(cause.patch for cause in causes):
            earlier = in_old_version(old.explain(in_old.locate(_as_written(field.path, in_old))))
            if not causes:
                causes = earlier
            elif earlier and earlier[0].patch and field.op == "change":
                # The patch is gone, so the base's value shows again, from a line nobody edited.
                causes = (earlier[0], *causes)
        yield replace(field, because=causes)


def _causes_of(new: Traced | None, in_new: Locator, field: FieldChange) -> tuple[Cause, ...]:
    """Returns what sets a field's new value, or nothing if the field is no longer set."""
    path = _as_written(field.path, in_new)
    value = in_new.get(path)
    if new is None or value is ABSENT:
        return ()
    line = first_changed_line(field.before, value) if value == field.after else None
    return new.explain(in_new.locate(path) + (() if line is None else (line,)))


def _as_written(path: Path, body: Locator) -> Path:
    as_text = ("stringData", *path[1:])
    return as_text if path[:1] == ("data",) and body.get(as_text) is not ABSENT else path


def _sensitive(predicted: PredictedObject, change: Change) -> tuple[Path, ...]:
    paths = {path for side in (predicted.old, predicted.new) if side for path in side.sensitive}
    if not paths or change.action == "unchanged":
        return ()
    shown = (
        p for p in paths if any(get_at(s, p) is not ABSENT for s in (change.before, change.after))
    )
    return tuple(sorted(shown, key=str))
