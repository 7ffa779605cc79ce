"""Follow one server-side apply from the request to the stored object."""

from collections.abc import Iterator
from typing import Final

from diffs.merge import client_side
from diffs.merge.builtin.autoscalers import convert_autoscaler
from diffs.merge.fields.check import shape_problems
from diffs.merge.fields.compare import compare
from diffs.merge.fields.managed import UPDATE, Owner, read_owners
from diffs.merge.fields.sets import FieldSet, parents
from diffs.merge.guesses import certain_problems
from diffs.merge.helper import PatchOptions
from diffs.merge.intent import filter_intent
from diffs.merge.kinds import BuiltinKind, Kind
from diffs.merge.managers import KUBECTL, last_applied
from diffs.merge.no_effect import idle_edits, leftovers
from diffs.merge.ownership import BEFORE_FIRST_APPLY, Merger, owned_fields
from diffs.merge.problem import UNDECLARED, Problem
from diffs.merge.stored_metadata import metadata_notices
from diffs.merge.takeover import inherit
from diffs.merge.write import AdmissionContext, Write, is_from_server
from diffs.model.change import Conflict
from diffs.model.outcome import Notice, Outcome
from diffs.model.paths import get_at
from diffs.model.resource import Address, without_server_fields
from diffs.model.values import ABSENT, Object, dig, same

STATUS_APPLIED: Final = "status-applied"


def created(
    kind: Kind, intent: Object, admission: AdmissionContext, problems: list[Problem]
) -> Object:
    """Work out what creating the object would store, without validating it.

    What cannot be decoded goes in `problems`.
    """
    body = kind.default_and_normalise(intent, problems)
    if not problems:
        kind.prepare(Write(body, None, admission))
    return body


class Prediction:
    def __init__(
        self,
        kind: Kind,
        original: Object | None,
        modified: Object,
        options: PatchOptions,
        admission: AdmissionContext,
    ) -> None:
        if original and modified["kind"] == "HorizontalPodAutoscaler" and is_from_server(original):
            original = convert_autoscaler(original, modified["apiVersion"])
        self.kind, self.options, self.admission = kind, options, admission
        self.original, self.modified = original or {}, modified
        self.intent = filter_intent(modified, options)
        self.shape = kind.shape(self.original, self.intent)
        self.notices = list(kind.notices)
        self.fidelity = kind.fidelity
        self.owners = read_owners(self.original, self.shape)
        self.is_recorded = bool(self.owners)
        self.unreadable: list[Problem] = []
        self.before = self._as_read(without_server_fields(original)) if original else {}
        self.previous = self._previous_manifest()
        if self.before and not self.is_recorded:
            self.owners = self._presumed_owners()
        mistyped = [p for p in shape_problems(self.intent, self.shape) if not self._is_tolerated(p)]
        mistyped = certain_problems(mistyped, options.guessed_paths)
        self.inheritance = inherit(self.owners, self.original, self.intent, self.shape, options)
        owners, inherited, _ = self.inheritance
        self.merger = Merger(self.before, owners, self.intent, self.shape, options, inherited)
        self.after, problems = self._store(self.merger, check=not mistyped)
        self.outcome = self._conclude(mistyped or certain_problems(problems, options.guessed_paths))

    def _is_tolerated(self, problem: Problem) -> bool:
        """A client-side apply accepts a list with two items of one key, such as an env name."""
        takeover = self.options.takeover
        is_duplicate = problem.message.startswith("duplicate entries")
        return bool(is_duplicate and takeover and takeover.client_side) or self._is_newer(problem)

    def _is_newer(self, problem: Problem) -> bool:
        """Tell whether a server has stored a field that the built-in schemas do not have yet."""
        return (
            problem.message.startswith(UNDECLARED)
            and isinstance(self.kind, BuiltinKind)
            and is_from_server(self.original)
            and get_at(self.original, problem.path) is not ABSENT
        )

    def _as_read(self, stored: Object) -> Object:
        """Convert and default the stored object, as the server does when it reads it."""
        wanted = self.intent["apiVersion"]
        if stored.get("apiVersion") != wanted:
            if not (self.kind.converts_trivially and is_from_server(self.original)):
                self._warn_of_conversion(stored.get("apiVersion"))
                return self._with_pod_defaults(stored)
            stored = stored | {"apiVersion": wanted}
        # A stored custom resource has its defaults, so one that a new CRD adds is a change.
        has_defaults = self.is_recorded and not isinstance(self.kind, BuiltinKind)
        if has_defaults and not self.options.topology_dry_run:
            return stored
        return self.kind.default_and_normalise(stored, self.unreadable)

    def _with_pod_defaults(self, stored: Object) -> Object:
        """Default a pod template, which is alike in every version, so that it shows no restart."""
        spec = stored.get("spec")
        if not (isinstance(self.kind, BuiltinKind) and isinstance(spec, dict)):
            return stored
        problems: list[Problem] = []
        converted = stored | {"apiVersion": self.intent["apiVersion"]}
        defaulted = self.kind.default_and_normalise(converted, problems)
        template = get_at(defaulted, ("spec", "template"))
        if problems or template is ABSENT:
            return stored
        return stored | {"spec": spec | {"template": template}}

    def _warn_of_conversion(self, stored_version: object) -> None:
        self.fidelity = "approximate"
        message = (
            f"The baseline has this object as {stored_version}, and it cannot be converted to "
            f"{self.intent['apiVersion']} here. Fields are compared as written and immutable ones "
            "are not checked. Take the snapshot in that version, or plan with --live."
        )
        self.notices.append(Notice("warning", "api-version-changed", message))

    def _previous_manifest(self) -> Object | None:
        manifest = self.options.previous
        if manifest is None and (
            not self.is_recorded or client_side.client_side_managers(self.owners)
        ):
            manifest = client_side.as_written(last_applied(self.original))
        return filter_intent(manifest, self.options) if manifest and self.before else None

    def _presumed_owners(self) -> list[Owner]:
        """Guess the owners: we own what we last applied, and others own the rest but defaults."""
        ours: FieldSet = set()
        theirs = owned_fields(self.before, self.shape)
        if self.previous is not None:
            ours = owned_fields(self.previous, self.shape)
            normalised = self.kind.default_and_normalise(self.previous, [])
            theirs -= ours | parents(ours) | owned_fields(normalised, self.shape)
        version = self.intent["apiVersion"]
        record = {"manager": BEFORE_FIRST_APPLY, "operation": UPDATE, "apiVersion": version}
        return [Owner.applier(self.options.field_manager, version, ours), Owner(record, theirs)]

    def _store(self, merger: Merger, check: bool) -> tuple[Object, list[Problem]]:
        stored = merger.stored
        rewrites_annotation = self.options.field_manager == KUBECTL and self.is_recorded
        problems: list[Problem] = []
        new = self.kind.default_and_normalise(merger.merged, problems)
        problems += self.kind.request_problems(merger.merged, is_from_server(self.original))
        if problems:
            return new, problems
        if rewrites_annotation:
            client_side.refresh_annotation(new, self.intent)
        if same(new, stored):
            return stored, []
        comparable = stored.get("apiVersion") == new["apiVersion"] and not self.unreadable
        old = stored if comparable else None
        immutability = not self.options.topology_dry_run
        if comparable or not stored:
            self.kind.prepare(Write(new, old, self.admission, notices=self.notices))
        if not check or same(new, stored):
            return new, []
        # Status is not applied, but rules may read it.
        status = self.status()
        old = old and old | {"metadata": self._identified(old)} | status
        write = Write(new | status, old, self.admission, immutability, self.notices)
        return new, self.kind.validate(write)

    def _identified(self, stored: Object) -> Object:
        uid = {"uid": self.original["metadata"]["uid"]} if is_from_server(self.original) else {}
        return dict(stored["metadata"], **uid)

    def status(self) -> Object:
        writes_status = not self.kind.guards_status and "status" in self.modified
        source = self.modified if writes_status else self.original
        return {"status": source["status"]} if source.get("status") is not None else {}

    def _conclude(self, problems: list[Problem]) -> Outcome:
        error = self._refusal() or self.kind.rejection(Address.of(self.intent), problems)
        conflicts: tuple[Conflict, ...] = ()
        if error is None:
            first = self.merger
            conflicts = self._conflicts()
            self._migrate()
            if self.before:
                self.notices += idle_edits(first, self.previous, self.after)
                self.notices += self._unseen_effects(first)
        notices = tuple(dict.fromkeys(self.notices))
        return Outcome(self.before or None, self.after, self.fidelity, conflicts, error, notices)

    def _refusal(self) -> str | None:
        same_version = self.original.get("apiVersion") == self.intent["apiVersion"]
        # An older cluster shows that it still serves a version by having the object in it.
        return None if same_version and is_from_server(self.original) else self.kind.refusal

    def _conflicts(self) -> tuple[Conflict, ...]:
        if not self.is_recorded or not self.merger.others:
            return ()
        excused: FieldSet = set()
        if self.options.field_manager == KUBECTL:
            excused = client_side.uncontested_fields(self.before, self.shape)
        return self.merger.conflicts(excused)

    def _migrate(self) -> None:
        """Take over client-side fields and apply again, as kubectl does outside a dry run."""
        if not self.is_recorded or self.options.topology_dry_run or self.options.takeover:
            return
        if not client_side.client_side_managers(self.merger.others):
            return
        owners = self.merger.owners_after()
        names = client_side.client_side_managers(owners)
        again = Merger(
            self.after, client_side.migrate(owners), self.intent, self.shape, self.options
        )
        after, problems = self._store(again, check=True)
        if problems:
            return
        self.notices += client_side.losses(names, compare(self.after, after, self.shape))
        self.merger, self.after = again, after

    def _unseen_effects(self, merger: Merger) -> Iterator[Notice]:
        earlier = self.original.get("status") or dig(self.options.previous, "status")
        if not self.kind.guards_status and not same(
            self.modified.get("status") or earlier, earlier
        ):
            message = "This kind has no status subresource, so the apply also writes its status."
            yield Notice("warning", STATUS_APPLIED, f"{message} The plan does not show that.")
        yield from metadata_notices(self.original, self.modified)
        yield from self.inheritance.losses(self.before, self.after, self.shape)
        if not (merger.previous or merger.inherited) and self.previous is None:
            fresh = created(self.kind, self.intent, AdmissionContext(), [])
            yield from leftovers(merger, fresh, self.after, self.is_recorded)
