"""From inputs to a Plan: partition into units, run them, join, redact and assess."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final, TypeAlias

from diffs.assess.redaction.name_hashes import HashMask
from diffs.assess.redaction.redact import Redactor
from diffs.assess.summarise import summarise
from diffs.expand.world import Unit
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic, caused_by_edit
from diffs.model.errors import InputError, UnreadableError
from diffs.model.findings import Findings
from diffs.model.plan import Basis, Plan
from diffs.model.resource import Address
from diffs.model.values import Object
from diffs.planning.digests import Digests, baseline_digest, effect_digest, intent_digest
from diffs.planning.generated_names import pair_generated
from diffs.planning.request import DEFAULT_PLAN_OPTIONS, PlanInputs, PlanOptions
from diffs.planning.world import PlanWorld
from diffs.secrets.find_in_objects import secrets_in
from diffs.terraform.changes import terraform_units

Progress: TypeAlias = Callable[[int, int], None]
_OBJECTS_PER_UNIT: Final = 200
_TWO_WAY: Final = (
    "A two-way merge cannot see removed fields: what the manifests no longer set is shown as "
    "staying. Compare with the previous revision, or use the server-side strategy."
)
_TWO_WAY_WITH_BASE: Final = (
    "A two-way merge cannot see removed fields by itself, so only those that the base had are "
    "shown as removed. It replaces lists whole and predicts no defaults or rejections."
)


class Planner:
    """One plan in the making. Shards of its units may run in separate processes."""

    def __init__(self, inputs: PlanInputs, options: PlanOptions = DEFAULT_PLAN_OPTIONS) -> None:
        desired = inputs.desired
        if not (desired.resources or desired.terraform or (inputs.base and inputs.base.resources)):
            skipped = "".join(f" {note.message}" for note in desired.diagnostics[:3])
            raise InputError(f"The input holds no Kubernetes objects or Terraform plan.{skipped}")
        self._inputs = inputs
        self.world = world = PlanWorld(inputs, options)
        addresses = [*world.submitted.by_address, *world.removed]
        self._units: list[Unit] = [
            partial(self._plain_objects, addresses[start : start + _OBJECTS_PER_UNIT])
            for start in range(0, len(addresses), _OBJECTS_PER_UNIT)
        ]
        for expander in world.expanders:
            self._units += expander.units(world)
        self._units += terraform_units(desired.terraform)
        self._units.insert(0, self._secrets_of_files)

    @property
    def unit_count(self) -> int:
        return len(self._units)

    def run(self, shard: int = 0, shards: int = 1, progress: Progress | None = None) -> Findings:
        """Plan one share of the units. `progress` is told how many are done, and of how many."""
        start, stop = (self.unit_count * number // shards for number in (shard, shard + 1))
        findings = Findings(first_unit=start)
        for done, unit in enumerate(self._units[start:stop], 1):
            findings.extend(unit())
            if progress:
                progress(done, stop - start)
        secrets = findings.secrets | secrets_in(findings.unchanged)
        return replace(findings, secrets=secrets, unchanged=[])

    def finish(self, parts: Iterable[Findings]) -> Plan:
        findings = self._join(parts)
        live = self._compared_bodies() if self._inputs.cluster else ()
        world = self.world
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
        )
        plan = self.hash_mask(findings).everywhere(Redactor(findings, live).plan(plan))
        return summarise(plan, world.options.ignore)

    def hash_mask(self, findings: Findings) -> HashMask:
        """Hides the content hashes in generated Secrets' names."""
        sides = filter(None, (self._inputs.base, self._inputs.current))
        others = [resource.body for side in sides for resource in side.resources]
        others += filter(None, (change.before for change in findings.changes))
        return HashMask((resource.body for resource in self.world.submitted), others)

    def digests(self, parts: Iterable[Findings], key: bytes) -> Digests:
        return Digests(
            intent_digest(self._inputs.desired, key, self.world.options.namespace),
            baseline_digest(self._compared_bodies(), key),
            effect_digest(self._join(parts), key),
        )

    def _secrets_of_files(self) -> Findings:
        """All count, since an unchanged Secret's value may be copied into what does change."""
        sides = filter(None, (self._inputs.desired, self._inputs.base, self._inputs.current))
        return Findings(secrets=secrets_in(r.body for side in sides for r in side.resources))

    def _plain_objects(self, addresses: Sequence[Address]) -> Findings:
        findings = Findings()
        if self._inputs.cluster:
            with ThreadPoolExecutor(self._inputs.cluster.concurrency) as pool:
                list(pool.map(self.world.findings, addresses))
        for address in addresses:
            findings.extend(self.world.findings(address))
        return findings

    def _join(self, parts: Iterable[Findings]) -> Findings:
        joined = Findings(diagnostics=list(self._general_diagnostics()))
        for part in sorted(parts, key=lambda part: part.first_unit):
            joined.extend(part)
        for expander in self.world.expanders:
            expander.cross_check(joined)
        joined.changes = _one_per_address(joined.changes)
        pair_generated(joined, self.world)
        joined.diagnostics = list(dict.fromkeys(joined.diagnostics))
        return joined

    def _general_diagnostics(self) -> Iterator[Diagnostic]:
        inputs, world = self._inputs, self.world
        yield from caused_by_edit(
            inputs.desired.diagnostics, inputs.base.diagnostics if inputs.base else ()
        )
        yield from world.diagnostics
        for label, side in (("base", inputs.base), ("snapshot", inputs.current)):
            for found in side.diagnostics if side else ():
                if found.code == "skipped-file" and found not in inputs.desired.diagnostics:
                    yield replace(found, message=f"In the {label}: {found.message}")
            for plan in side.terraform if side else ():
                message = f"A Terraform plan holds its own baseline, so the {label}'s is not used."
                yield Diagnostic("note", "skipped-file", message, None, plan.file)
        if not world.submitted and world.deleted:
            message = "The input holds no Kubernetes objects, so all of the base is deleted."
            yield Diagnostic("warning", "empty-input", message)
        if world.options.strategy == "two-way" and world.baseline_kind != "none":
            yield Diagnostic("warning", "two-way", _TWO_WAY_WITH_BASE if inputs.base else _TWO_WAY)
        elif world.baseline_kind in ("snapshot", "live") and not world.options.field_manager:
            message = (
                f"Planned as field manager {world.field_manager}; --field-manager sets another."
            )
            yield Diagnostic("note", "field-manager", message)

    def _compared_bodies(self) -> Iterator[Object]:
        world = self.world
        stored = (
            world.base if world.base is not None and world.baseline_kind == "base" else world.before
        )
        for resource in (*world.submitted, *(world.base or ())):
            with suppress(UnreadableError):
                if found := stored.get(resource.address, resource.api_version):
                    yield found.body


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


def _one_per_address(changes: list[Change]) -> list[Change]:
    """Lets the expanders' changes to a submitted object replace the plain change at its address.

    Other duplicate addresses get a suffix.
    """
    kept: dict[str, Change] = {}
    amended: set[str] = set()
    seen: Counter[str] = Counter()
    for change in changes:
        earlier = kept.get(change.address)
        if earlier is not None and earlier.origin.by == change.origin.by == "input":
            # The plain change comes first. An expander may overrule it, even if it is a rejection.
            change = _united(earlier, change) if change.address in amended else change
            amended.add(change.address)
        elif earlier is not None:
            seen[change.address] += 1
            change = replace(change, address=f"{change.address} ({seen[change.address] + 1})")
        kept[change.address] = change
    return list(kept.values())


def _united(first: Change, second: Change) -> Change:
    """Combines two units' changes to one submitted object. A rejection wins."""
    return replace(
        first if first.action == "rejected" else second,
        sensitive=tuple(dict.fromkeys(first.sensitive + second.sensitive)),
        details=first.details | second.details,
    )
