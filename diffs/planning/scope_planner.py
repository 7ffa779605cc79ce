"""Plan one scope: its world, its units, and the joining of their changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final

from diffs.assess.references.worlds import Stored
from diffs.expand.world import Unit
from diffs.inputs.submission import Submission, Unfollowed
from diffs.model.baseline import Baseline
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, UnreadableError
from diffs.model.findings import Findings
from diffs.model.resource import Address, Resource
from diffs.model.scopes import in_scope
from diffs.model.values import Object
from diffs.planning.generated_names import pair_generated
from diffs.planning.request import PlanInputs, PlanOptions
from diffs.planning.world import PlanWorld

_OBJECTS_PER_UNIT: Final = 200


def plan_scopes(inputs: PlanInputs, options: PlanOptions) -> "list[ScopePlanner]":
    """Give a planner for each scope that has objects. There is always one at least."""
    new, old = inputs.desired.by_scope, inputs.base.by_scope if inputs.base else None
    if new is None:
        return [ScopePlanner(None, inputs, options)]

    home = inputs.desired.home

    def planner_of(name: str) -> ScopePlanner:
        base = None if old is None else Submission(old.get(name, []))
        own = PlanInputs(Submission(new.get(name, [])), base)
        if name == home:
            # What is unknown decides what may be planned as pruned.
            unknown = inputs.desired.diagnostics, inputs.desired.unfollowed
            desired = replace(own.desired, diagnostics=unknown[0], unfollowed=unknown[1], home=home)
            own = replace(own, desired=desired, current=inputs.current, cluster=inputs.cluster)
        try:
            return ScopePlanner(name, own, options)
        except InputError as error:  # One scope's bad input must not hide the others.
            failed = ScopePlanner(name, PlanInputs(Submission(), base and Submission()), options)
            message = f"{name} cannot be planned, so its changes are not shown: {error}."
            failed.failure = Diagnostic(
                "error", "build-failed", message, None, error.file, error.line
            )
            return failed

    # The first scope gives the plan its basis, and is the one that an apply writes to.
    return list(map(planner_of, dict.fromkeys([*filter(None, [home]), *new]) or [""]))


class ScopePlanner:
    """`name` is None in a plan that has one scope. Its addresses then have no prefix."""

    def __init__(self, name: str | None, inputs: PlanInputs, options: PlanOptions) -> None:
        self.name = name
        self.failure: Diagnostic | None = None
        self._cluster = inputs.cluster
        self.world = PlanWorld(inputs, options)

    def units(self) -> list[Unit]:
        world = self.world
        addresses = [*world.submitted.by_address, *world.removed]
        units: list[Unit] = [
            partial(self._plain_objects, addresses[start : start + _OBJECTS_PER_UNIT])
            for start in range(0, len(addresses), _OBJECTS_PER_UNIT)
        ]
        for expander in world.expanders:
            units += expander.units(world)
        return units

    def join(self, parts: Iterable[Findings]) -> Findings:
        """Join what this scope's units found, wherever the units ran."""
        joined = Findings(diagnostics=[*filter(None, [self.failure]), *self.world.diagnostics])
        for part in parts:
            joined.extend(part)
        for expander in self.world.expanders:
            expander.cross_check(joined)
        joined.changes = _one_per_address(joined.changes)
        pair_generated(joined, self.world)
        return joined if self.name is None else self._in_scope(joined)

    def compared_bodies(self) -> Iterator[Object]:
        world, stored = self.world, self._baseline_as_read()
        for resource in (*world.submitted, *world.earlier):
            with suppress(UnreadableError):
                if found := stored.get(resource.address, resource.api_version):
                    yield found.body

    def stored(self, derived: Sequence[Object]) -> Stored:
        """Give the objects before the edit. A base is read as written, which costs nothing."""
        world, cluster = self.world, self._cluster
        lister = cluster.in_namespace if cluster else None
        return Stored(self._baseline_as_read(), world.submitted, derived, lister)

    def _baseline_as_read(self) -> Baseline:
        world = self.world
        return (
            world.base if world.base is not None and world.baseline_kind == "base" else world.before
        )

    def edited_address(self, unfollowed: Unfollowed) -> str | None:
        """Give a pointer's address if the edit changes the pointer or an object that it reads."""
        pointer, *needs = map(self._placed, (unfollowed.pointer, *unfollowed.needs))
        changes = (self.world.change(a) for a in (pointer, *needs) if self.world.is_edited(a))
        is_edited = any(c and (c.action != "update" or c.has_content_changes) for c in changes)
        return in_scope(self.name, str(pointer)) if is_edited else None

    def _placed(self, resource: Resource) -> Address:
        if self.world.is_namespaced(resource.group, resource.kind) is False:
            return resource.address._replace(namespace=None)
        inherited = resource.applier and resource.applier.namespace
        namespace = resource.namespace or inherited or self.world.options.namespace
        return resource.address._replace(namespace=namespace)

    def _plain_objects(self, addresses: Sequence[Address]) -> Findings:
        findings = Findings()
        if self._cluster:
            from concurrent.futures import ThreadPoolExecutor  # Slow to import.

            with ThreadPoolExecutor(self._cluster.concurrency) as pool:
                list(pool.map(self.world.findings, addresses))
        for address in addresses:
            findings.extend(self.world.findings(address))
        return findings

    def _address(self, address: str | None) -> str | None:
        return address and in_scope(self.name, address)

    def _in_scope(self, found: Findings) -> Findings:
        """Put the scope's name before every address."""
        rollouts = [
            replace(
                rollout,
                address=self._address(rollout.address),
                reasons=tuple(
                    replace(r, address=self._address(r.address)) for r in rollout.reasons
                ),
            )
            for rollout in found.rollouts
        ]
        owners = [
            replace(
                owner,
                address=in_scope(self.name, owner.address),
                definition=self._address(owner.definition),
                changes=tuple(in_scope(self.name, address) for address in owner.changes),
            )
            for owner in found.owners
        ]
        return replace(
            found,
            changes=list(map(self._with_prefix, found.changes)),
            rollouts=rollouts,
            owners=owners,
            diagnostics=[replace(d, address=self._address(d.address)) for d in found.diagnostics],
        )

    def _with_prefix(self, change: Change) -> Change:
        details = change.details
        if "restarts" in details:
            details = details | {"restarts": [in_scope(self.name, a) for a in details["restarts"]]}
        address = in_scope(self.name, change.address)
        return replace(change, address=address, scope=self.name, details=details)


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
