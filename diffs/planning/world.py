"""The submitted objects laid over the baseline: a verdict for each, worked out when asked."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from diffs.appliers.choice import Appliers
from diffs.appliers.describe import describe
from diffs.appliers.removals import Removals
from diffs.appliers.runs import Runs, may_run_again
from diffs.appliers.world import Verdict
from diffs.appliers.writes import PlannedWrite, adopt
from diffs.compare.changes import describe_change
from diffs.inputs.submission import Submission
from diffs.merge.builtin.retired import in_submitted_groups, removal_notices
from diffs.merge.emulated import EmulatedApply
from diffs.merge.fields.shape import Shape
from diffs.merge.fields.undeclared import without_undeclared
from diffs.merge.helper import PatchHelperFactory, PatchOptions
from diffs.merge.two_way import TwoWayMerge
from diffs.merge.write import is_from_server
from diffs.model.baseline import Baseline, BaselineKind, Store
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnreadableError, on_side
from diffs.model.findings import Findings
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import SERVER_METADATA, Address, Resource, group_of, without_server_fields
from diffs.model.snapshot import Snapshot
from diffs.model.values import UNKNOWN_PATTERN, Object, as_map, same
from diffs.planning.autoscaled import Autoscalers
from diffs.planning.baselines import Adopted, Applied
from diffs.planning.catalog import Catalog
from diffs.planning.copies import with_edited_copies
from diffs.planning.expanders import load_expanders
from diffs.planning.flux_namespaces import missing_namespaces
from diffs.planning.flux_pruning import find_pruned
from diffs.planning.live import ignored_namespace
from diffs.planning.request import PlanInputs, PlanOptions


class PlanWorld:
    """The World that expanders see."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions) -> None:
        self.options = options
        self.functions = options.functions
        self.diagnostics: list[Diagnostic] = []
        self.expanders = load_expanders(inputs)
        self.catalog = catalog = Catalog(inputs, self.expanders)
        desired, base = inputs.desired, inputs.base
        if base:
            address_of = partial(catalog.address_of, namespace=options.namespace)
            desired, base, self.diagnostics = with_edited_copies(desired, base, address_of)
        with on_side("desired" if inputs.base or inputs.current else None):
            self.submitted = catalog.place(desired, options.namespace, self.diagnostics)
        self.base, saved = self._placed(base, "base"), self._placed(inputs.current, "current")
        self.diagnostics += missing_namespaces(desired, base, catalog)
        self.diagnostics += catalog.scopes.diagnostics(options.namespace)
        self.snapshot = None if saved is None else Snapshot.of(saved.by_address)
        stored: Baseline | None = inputs.cluster or self.snapshot
        # What was applied before: the base, or else what Flux records of the objects it prunes.
        self.earlier = self.base or Store()
        if self.base is None and stored is not None:
            self.earlier = find_pruned(desired, self.submitted, stored)
        # What the submission lacks of that. `deleted` leaves out what its applier keeps.
        self.removed = [a for a in self.earlier.by_address if a not in self.submitted]
        gone = [self.earlier.by_address[address] for address in self.removed]
        self.baseline_kind = _baseline_kind(inputs)
        if inputs.cluster:
            inputs.cluster.prefetch([*self.submitted, *gone])
            unplaced = filter(self._takes_default_namespace, inputs.desired.resources)
            self.diagnostics += ignored_namespace(inputs.cluster, options.namespace, unplaced)
        context = self.base if stored is None else stored
        emulated = EmulatedApply(catalog.schemas, context, submitted=self.submitted)
        self.compare: PatchHelperFactory = (
            inputs.cluster.helpers(emulated, self.submitted) if inputs.cluster else emulated
        )
        # Controllers use server-side apply whatever the user's strategy, so `compare` stays.
        self.helpers: PatchHelperFactory = (
            TwoWayMerge() if options.strategy == "two-way" else self.compare
        )
        applied = self.submitted or gone
        self.appliers = Appliers(applied, stored, options.applier, options.field_manager)
        self.field_manager = self.appliers.field_manager
        self._adopted = Adopted(self.base or Store(), partial(adopt, world=self))
        self.before: Baseline = self._adopted if stored is None else stored
        self._removals = Removals(gone, self)
        self.deleted = self._removals.deleted
        self._deleted = frozenset(self.deleted)
        deleted = Store(resource for resource in gone if resource.address in self._deleted)
        self._try_deletion = (
            inputs.cluster.deletions(deleted, self.is_edited, self.submitted)
            if inputs.cluster
            else None
        )
        self.after: Baseline = Applied(self.before, self.submitted, self.deleted, self._result)
        self._autoscalers = Autoscalers(self.submitted, self.base, self.snapshot)
        self._runs = Runs(self)
        self._no_change = cache(self._outcome_of_no_edit)
        self.verdict = cache(self._verdict)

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

    def findings(self, address: Address) -> Findings:
        """Give the verdict on a submitted or removed object. Callers must not change it."""
        return self.verdict(address).findings

    def patch_options(self, resource: Resource) -> PatchOptions:
        return PatchOptions(
            field_manager=self.appliers.choose(resource.applier).field_manager,
            force_conflicts=self.options.force_conflicts,
        )

    def stored_body(self, resource: Resource) -> Object | None:
        # No cluster or snapshot can be asked for a name that is known only after apply.
        is_findable = not UNKNOWN_PATTERN.search(str(resource.address))
        baseline = self.before if is_findable else self._adopted
        stored = baseline.get(resource.address, resource.api_version)
        if stored is None:
            return None
        is_submitted = resource.address in self.submitted
        return self._converted(stored.body, resource) if is_submitted else stored.body

    def shape_of(self, resource: Resource) -> Shape:
        return self.catalog.schemas.kind(resource.api_version, resource.kind).shape({}, {})

    def with_autoscaler(
        self, resource: Resource, stored: Object | None, apply: Callable[[Object | None], Outcome]
    ) -> Outcome:
        return self._autoscalers.outcome(resource, stored, apply)

    def _placed(self, side: Submission | None, name: str) -> Store | None:
        if side is None:
            return None
        with on_side(name):
            placed = self.catalog.place(side, self.options.namespace, [])
        return in_submitted_groups(placed, self.submitted)

    def _takes_default_namespace(self, resource: Resource) -> bool:
        is_placed = resource.namespace or (resource.applier and resource.applier.namespace)
        return not is_placed and self.is_namespaced(resource.group, resource.kind) is not False

    def _verdict(self, address: Address) -> Verdict:
        submitted = self.submitted.get(address)
        resource = submitted or self.earlier.get(address)
        if resource is None:
            return Verdict(Findings())
        try:
            if submitted:
                return self._write(address, resource)
            return Verdict(self._removals.findings(resource, self._delete))
        except UnreadableError as error:
            notices = (Notice("error", "unknown-unreadable", str(error)),)
            body = without_server_fields(resource.body)
            before, after = (None, body) if submitted else (body, None)
            outcome = Outcome(before, after, "unknown", notices=notices)
            return Verdict(describe(resource, outcome, self, force=False))

    def _write(self, address: Address, resource: Resource) -> Verdict:
        if self._is_as_before(address, resource):
            outcome = self._no_change(resource.api_version, resource.kind)
            return Verdict(describe_change(resource, outcome))
        # Without --field-manager, ignore a last-applied annotation that differs only in formatting.
        respells = bool(self.options.field_manager)
        return PlannedWrite(resource, self, self._runs, respells).verdict()

    def _is_as_before(self, address: Address, resource: Resource) -> bool:
        """Applying the very manifest that was applied, or that is stored, changes nothing."""
        files = self.base if self.baseline_kind == "base" else self.snapshot
        earlier = files.get(address) if files else None
        return (
            earlier is not None
            and same(earlier.body, resource.body)
            and "uid" not in earlier.metadata
            and not (resource.refusal or may_run_again(resource))
            and not (earlier.applier and earlier.applier.owner_is_deleted)
            and not self.catalog.is_redefined(address.group, address.kind)
        )

    def _outcome_of_no_edit(self, api_version: str, kind: str) -> Outcome:
        has_schema = self.catalog.schemas.is_namespaced(group_of(api_version), kind) is not None
        is_emulated = has_schema and self.options.strategy != "two-way"
        body: Object = {}
        notices = removal_notices(api_version, kind)
        return Outcome(body, body, "emulated" if is_emulated else "approximate", notices=notices)

    def _converted(self, stored: Object, resource: Resource) -> Object:
        for expander in self.expanders:
            stored = expander.convert(stored, resource.api_version)
        return stored

    def _delete(self, stored: Object) -> Outcome:
        if self._try_deletion is not None and is_from_server(stored):
            return self._try_deletion(stored)
        return Outcome(without_server_fields(stored), None, "emulated")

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
