"""The submitted objects laid over the baseline: a verdict for each, worked out when asked."""

from dataclasses import replace
from functools import cache, partial

from diffs.compare.changes import describe_change
from diffs.merge.builtin.retired import in_submitted_groups, removal_notices
from diffs.merge.client_side import without_respelling
from diffs.merge.emulated import EmulatedApply
from diffs.merge.fields.undeclared import without_undeclared
from diffs.merge.helper import DEFAULT_FIELD_MANAGER, PatchHelperFactory, PatchOptions
from diffs.merge.managers import detect_field_manager
from diffs.merge.two_way import TwoWayMerge
from diffs.model.baseline import Baseline, BaselineKind, Store
from diffs.model.change import Change, Fidelity
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import SERVER_METADATA, Address, Resource, without_server_fields
from diffs.model.snapshot import Snapshot
from diffs.model.values import Object, as_map, same
from diffs.planning.autoscaled import Autoscalers
from diffs.planning.baselines import Adopted, Applied
from diffs.planning.catalog import Catalog
from diffs.planning.expanders import load_expanders
from diffs.planning.request import PlanInputs, PlanOptions

_UNNAMED = "it has generateName but no name, and apply needs a name"


class PlanWorld:
    """The World that expanders see."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions) -> None:
        self.options = options
        self.diagnostics: list[Diagnostic] = []
        self.expanders = load_expanders(inputs)
        self.catalog = catalog = Catalog(inputs, self.expanders)
        self.submitted = catalog.place(inputs.desired, options.namespace, self.diagnostics)
        self.base, saved = (
            in_submitted_groups(catalog.place(side, options.namespace, []), self.submitted)
            if side
            else None
            for side in (inputs.base, inputs.current)
        )
        self.diagnostics += catalog.scopes.diagnostics(options.namespace)
        self.snapshot = None if saved is None else Snapshot.of(saved.by_address)
        self.deleted = [a for a in (self.base or Store()).by_address if a not in self.submitted]
        self._deleted = frozenset(self.deleted)
        self.baseline_kind = _baseline_kind(inputs)
        if inputs.cluster:
            gone = (self.base.by_address[address] for address in self.deleted if self.base)
            inputs.cluster.prefetch([*self.submitted, *gone])
        stored: Baseline | None = inputs.cluster or self.snapshot
        context = self.base if stored is None else stored
        emulated = EmulatedApply(catalog.schemas, context, submitted=self.submitted)
        self.compare: PatchHelperFactory = (
            inputs.cluster.helpers(emulated, self.submitted) if inputs.cluster else emulated
        )
        # Controllers use server-side apply whatever the user's strategy, so `compare` stays.
        self.helpers = TwoWayMerge() if options.strategy == "two-way" else self.compare
        self.field_manager = options.field_manager or self._detect_manager(stored)
        adopt = partial(self.helpers.adopt, options=PatchOptions(field_manager=self.field_manager))
        self.before: Baseline = Adopted(self.base or Store(), adopt) if stored is None else stored
        self.after: Baseline = Applied(self.before, self.submitted, self.deleted, self._result)
        self._autoscalers = Autoscalers(self.submitted, self.base, self.snapshot)
        self.findings = cache(self._findings)

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        return self.catalog.is_namespaced(group, kind)

    def prune(self, body: Object) -> Object:
        shape = self.catalog.schemas.kind(body["apiVersion"], body["kind"]).shape({}, body)
        return as_map(without_undeclared(body, shape))

    def change(self, address: Address) -> Change | None:
        return next(iter(self.findings(address).changes), None)

    def is_edited(self, address: Address) -> bool:
        if address not in self.submitted:
            return address in self._deleted
        change = self.change(address)
        return change is not None and change.action not in ("unchanged", "rejected")

    def patch_options(self, resource: Resource) -> PatchOptions:
        previous = self.base.get(resource.address) if self.base else None
        return PatchOptions(
            field_manager=self.field_manager,
            force_conflicts=self.options.force_conflicts,
            previous=previous.body if previous else None,
        )

    def _detect_manager(self, stored: Baseline | None) -> str:
        bodies = []
        for resource in self.submitted if stored is not None else ():
            try:
                if stored is not None and (
                    found := stored.get(resource.address, resource.api_version)
                ):
                    bodies.append(found.body)
            except UnreadableError:
                continue
        return detect_field_manager(bodies) or DEFAULT_FIELD_MANAGER

    def _findings(self, address: Address) -> Findings:
        """The verdict on a submitted or deleted object. Callers must not change it."""
        submitted = self.submitted.get(address)
        resource = submitted or (self.base.get(address) if self.base else None)
        if resource is None:
            return Findings()
        try:
            outcome = self._apply(resource) if submitted else self._delete(resource)
        except UnreadableError as error:
            notice = Notice("error", "unknown-unreadable", str(error))
            outcome = Outcome(
                None, without_server_fields(resource.body), "unknown", notices=(notice,)
            )
            if not submitted:
                outcome = replace(outcome, before=outcome.after, after=None)
        if outcome is None:
            return Findings()
        previous = self.base.get(address) if self.base else None
        return describe_change(resource, outcome, self.options.force_conflicts, previous)

    def _apply(self, resource: Resource) -> Outcome:
        if self._is_as_before(resource) and not resource.refusal:
            notices = removal_notices(resource.api_version, resource.kind)
            return Outcome({}, {}, self._offline_fidelity(resource), notices=notices)
        if not resource.metadata.get("name"):
            return Outcome(None, without_server_fields(resource.body), "emulated", error=_UNNAMED)
        stored = self.before.get(resource.address, resource.api_version)
        original = None if stored is None else self._converted(stored.body, resource)
        options = self.patch_options(resource)
        outcome = self._autoscalers.outcome(
            resource, original, lambda body: self.helpers(body, resource.body, options).outcome
        )
        # Without --field-manager, ignore a last-applied annotation that differs only in formatting.
        if not self.options.field_manager:
            outcome = without_respelling(outcome)
        return replace(outcome, error=resource.refusal) if resource.refusal else outcome

    def _is_as_before(self, resource: Resource) -> bool:
        """Applying the very manifest that was applied, or that is stored, changes nothing."""
        files = self.base if self.baseline_kind == "base" else self.snapshot
        earlier = files.get(resource.address) if files else None
        return (
            earlier is not None
            and same(earlier.body, resource.body)
            and "uid" not in earlier.metadata
            and not self.catalog.is_redefined(resource.group, resource.kind)
        )

    def _offline_fidelity(self, resource: Resource) -> Fidelity:
        has_schema = self.catalog.schemas.is_namespaced(resource.group, resource.kind) is not None
        return "emulated" if has_schema and self.options.strategy != "two-way" else "approximate"

    def _converted(self, stored: Object, resource: Resource) -> Object:
        for expander in self.expanders:
            stored = expander.convert(stored, resource.api_version)
        return stored

    def _delete(self, resource: Resource) -> Outcome | None:
        stored = self.before.get(resource.address, resource.api_version)
        if stored is None:
            return None
        fidelity: Fidelity = "server" if self.baseline_kind == "live" else "emulated"
        return Outcome(without_server_fields(stored.body), None, fidelity)

    def _result(self, address: Address) -> Resource | None:
        resource, change = self.submitted.by_address[address], self.change(address)
        stored = self.before.get(address, resource.api_version)
        if change is None or change.action == "rejected":
            return stored
        if change.after is None:
            return stored and replace(resource, body=self._converted(stored.body, resource))
        if stored is None:
            return replace(resource, body=change.after)
        kept = {k: v for k, v in stored.metadata.items() if k in SERVER_METADATA}
        body = change.after | {"metadata": as_map(change.after.get("metadata")) | kept}
        status = {"status": stored.body["status"]} if "status" in stored.body else {}
        return replace(resource, body=body | status)


def _baseline_kind(inputs: PlanInputs) -> BaselineKind:
    if inputs.cluster:
        return "live"
    if inputs.current:
        return "snapshot"
    return "base" if inputs.base else "none"
