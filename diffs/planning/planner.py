"""From inputs to a Plan: partition into units, run them, join, redact and assess."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from diffs.assess.redaction.name_hashes import HashMask
from diffs.assess.redaction.redact import Redactor
from diffs.assess.references.find import with_consequences
from diffs.assess.references.table import is_in_graph
from diffs.assess.summarise import summarise
from diffs.expand.world import Unit
from diffs.inputs.submission import Unread
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.plan import Basis, Plan
from diffs.model.values import Object
from diffs.planning.digests import Digests, baseline_digest, effect_digest, intent_digest
from diffs.planning.plan_notes import plan_notes
from diffs.planning.request import DEFAULT_PLAN_OPTIONS, PlanInputs, PlanOptions
from diffs.planning.scope_planner import plan_scopes
from diffs.planning.world import PlanWorld
from diffs.remote.usage import list_sources
from diffs.secrets.find_in_objects import secrets_in
from diffs.terraform.changes import terraform_units

Progress: TypeAlias = Callable[[int, int], None]


@dataclass(slots=True)
class ScopedFindings(Findings):
    """What some units of a plan with several scopes found. The scopes must not mix yet."""

    by_scope: dict[str | None, Findings] = field(default_factory=dict)


class Planner:
    """One plan in the making. Shards of its units may run in separate processes."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions = DEFAULT_PLAN_OPTIONS) -> None:
        desired = inputs.desired
        has_objects = desired.resources or (inputs.base and inputs.base.resources)
        has_roots = desired.by_scope is not None or any(d.is_unknown for d in desired.diagnostics)
        if not (has_objects or desired.terraform or has_roots or (inputs.base and desired.scopes)):
            skipped = "".join(f" {note.message}" for note in desired.diagnostics[:3])
            raise InputError(f"The input holds no Kubernetes objects or Terraform plan.{skipped}")
        self._inputs = inputs
        self._scopes = plan_scopes(inputs, options)
        # Only the first scope can be applied, or compared with a cluster.
        self.world = self._scopes[0].world
        self._units: list[tuple[str | None, Unit]] = [
            (None, self._secrets_of_files),
            *((scope.name, unit) for scope in self._scopes for unit in scope.units()),
            *((None, unit) for unit in terraform_units(desired.terraform)),
        ]

    @property
    def unit_count(self) -> int:
        return len(self._units)

    def run(self, shard: int = 0, shards: int = 1, progress: Progress | None = None) -> Findings:
        """Plan one share of the units. `progress` is told how many are done, and of how many."""
        start, stop = (self.unit_count * number // shards for number in (shard, shard + 1))
        found: dict[str | None, Findings] = defaultdict(Findings)
        for done, (scope, unit) in enumerate(self._units[start:stop], 1):
            found[scope].extend(unit())
            if progress:
                progress(done, stop - start)
        for part in found.values():
            part.secrets |= secrets_in(part.unchanged)
            part.unchanged = list(filter(is_in_graph, part.unchanged))
        if self._scopes[0].name is None:
            return replace(found[None], first_unit=start)
        return ScopedFindings(first_unit=start, by_scope=dict(found))

    def finish(self, parts: Iterable[Findings]) -> Plan:
        parts = list(parts)
        findings = self.join(parts)
        live = self._compared_bodies() if self._inputs.cluster else ()
        world, base = self.world, self._inputs.base
        failed = {scope.name for scope in self._scopes if scope.failure}
        strategy = "two-way" if world.options.strategy == "two-way" else "server-side"
        plan = Plan(
            Basis(
                world.baseline_kind, strategy, world.field_manager, world.options.force_conflicts
            ),
            changes=tuple(findings.changes),
            rollouts=tuple(findings.rollouts),
            owners=tuple(findings.owners),
            diagnostics=tuple(findings.diagnostics),
            drift=tuple(findings.drift),
            scopes=tuple(
                replace(s, state="failed") if s.name in failed else s
                for s in self._inputs.desired.scopes
            ),
            unread=tuple(sorted(self._unread.files)) if self._unread else (),
            sources=list_sources(self._inputs.desired.remote, base.remote if base else None),
        )
        derived = {
            name: [b for p in own for b in p.unchanged] for name, own in _by_scope(parts).items()
        }
        stored = {scope.name: scope.stored(derived.get(scope.name, ())) for scope in self._scopes}
        plan = with_consequences(plan, stored)
        plan = self.hash_mask(findings).everywhere(Redactor(findings, live).plan(plan))
        plan = summarise(plan, world.options.ignore)
        if not world.options.rules:
            return plan
        from diffs.assess.team_rules.check import with_rules  # Most plans have no rules.

        return with_rules(plan, world.options.rules)

    def hash_mask(self, findings: Findings) -> HashMask:
        """Hides the content hashes in generated Secrets' names."""
        sides = filter(None, (self._inputs.base, self._inputs.current))
        others = [resource.body for side in sides for resource in side.resources]
        others += filter(None, (change.before for change in findings.changes))
        return HashMask((r.body for scope in self._scopes for r in scope.world.submitted), others)

    def digests(self, parts: Iterable[Findings], key: bytes) -> Digests:
        return Digests(
            intent_digest(self._inputs.desired, key, self.world.options.namespace),
            baseline_digest(self._compared_bodies(), key),
            effect_digest(self.join(parts), key),
        )

    def _secrets_of_files(self) -> Findings:
        """All count, since an unchanged Secret's value may be copied into what does change."""
        inputs = self._inputs
        sides = list(filter(None, (inputs.desired, inputs.base, inputs.current)))
        in_objects = secrets_in(resource.body for side in sides for resource in side.resources)
        return Findings(secrets=in_objects.union(*(side.secrets for side in sides)))

    @cached_property
    def _unread(self) -> Unread | None:
        new, old = self._inputs.desired.ledger, self._inputs.base and self._inputs.base.ledger
        return new.unread_since(old) if new and old else None

    def join(self, parts: Iterable[Findings]) -> Findings:
        """Put together what `run` found. Until then, the findings of several scopes are apart."""
        by_scope = _by_scope(parts)
        joined = Findings(diagnostics=list(plan_notes(self._inputs, self._scopes, self._unread)))
        for scope in self._scopes:
            joined.extend(scope.join(by_scope.pop(scope.name, ())))
        for part in by_scope[None]:
            joined.extend(part)
        joined.diagnostics = list(dict.fromkeys(joined.diagnostics))
        return joined

    def _compared_bodies(self) -> Iterator[Object]:
        return (body for scope in self._scopes for body in scope.compared_bodies())


def _by_scope(parts: Iterable[Findings]) -> dict[str | None, list[Findings]]:
    by_scope: dict[str | None, list[Findings]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: part.first_unit):
        found = part.by_scope if isinstance(part, ScopedFindings) else {None: part}
        for name, one in found.items():
            by_scope[name].append(one)
    return by_scope


def make_plan(
    inputs: PlanInputs,
    options: PlanOptions = DEFAULT_PLAN_OPTIONS,
    progress: Progress | None = None,
) -> Plan:
    planner = Planner(inputs, options)
    return planner.finish([planner.run(progress=progress)])


def render_generated(
    inputs: PlanInputs,
    options: PlanOptions = DEFAULT_PLAN_OPTIONS,
    on_failure: Callable[[InputError], None] | None = None,
) -> list[Object]:
    """What controllers would derive from the input in one reconcile. Nothing is redacted.

    A part that cannot be rendered raises its error, unless `on_failure` takes it.
    """
    world = PlanWorld(inputs, options)
    bodies = []
    for item in (item for expander in world.expanders for item in expander.render(world)):
        if not isinstance(item, InputError):
            bodies.append(item)
        elif on_failure is None:
            raise item
        else:
            on_failure(item)
    return bodies
