"""A generated ConfigMap or Secret whose hash changed, shown as one replacement.

Only the plan's view is joined. An apply still creates one object, and may delete the other.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from diffs.assess.pods import pod_spec
from diffs.assess.redaction.name_hashes import stem_of
from diffs.compare.changes import describe_change
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.outcome import Outcome
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import Object, dig
from diffs.planning.world import PlanWorld

# Their pods keep running when the template changes.
_NOT_RESTARTED: Final = frozenset({"CronJob", "Job", "Pod", "ReplicaSet", "ReplicationController"})
_Users = dict[tuple[str | None, str], list[Change]]


def pair_generated(findings: Findings, world: PlanWorld) -> None:
    generated = {str(r.address): r for r in world.submitted if r.unhashed_name}
    created = [c for c in findings.changes if c.action == "create" and c.address in generated]
    if not created or world.baseline_kind == "none":
        return
    users, earlier = _users(findings.changes), _earlier_generations(world)
    deleted = set(world.deleted)
    joined: dict[str, Change | None] = {}
    for change in created:
        resource = generated[change.address]
        using = users.get((change.namespace, change.name), [])
        named = earlier.get(resource.address._replace(name=resource.unhashed_name or ""), [])
        # The base knows best what is replaced, then the workloads, and last the name alone.
        candidates = [*(a for a in named if a in deleted), *_referred_to(resource, using), *named]
        if old := next(_stored(world, candidates), None):
            outcome = Outcome(without_server_fields(old.body), change.after, change.fidelity)
            previous = world.base.get(old.address) if world.base else None
            whole = describe_change(resource, outcome, previous=previous).changes[0]
            joined[change.address] = whole
            whole.details["restarts"] = [u.address for u in using if _restarts(u, change)]
            whole.details["previous_kept"] = old.address not in deleted
            joined[str(old.address)] = None
    shown = (joined.get(change.address, change) for change in findings.changes)
    findings.changes = [change for change in shown if change]


def _hashed_names(body: Object | None) -> set[str]:
    return {leaf for _, leaf in leaves(body) if isinstance(leaf, str) and stem_of(leaf)}


def _users(changes: list[Change]) -> _Users:
    """The updated objects that hold each hashed name."""
    found: _Users = defaultdict(list)
    for change in changes:
        if change.action == "update":
            for name in _hashed_names(change.after):
                found[change.namespace, name].append(change)
    return found


def _earlier_generations(world: PlanWorld) -> dict[Address, list[Address]]:
    """By name without the hash, newest first. A live cluster is not listed for them."""
    saved = [
        resource
        for kind in ("ConfigMap", "Secret")
        for resource in (world.snapshot.of_kind("", kind) if world.snapshot else ())
    ]
    saved.sort(key=lambda resource: str(resource.metadata.get("creationTimestamp")), reverse=True)
    found = defaultdict(list)
    for address in (*world.deleted, *(resource.address for resource in saved)):
        if stem := stem_of(address.name):
            found[address._replace(name=stem)].append(address)
    return found


def _referred_to(resource: Resource, users: list[Change]) -> Iterator[Address]:
    for user in users:
        for name in sorted(_hashed_names(user.before)):
            if stem_of(name) == resource.unhashed_name:
                yield resource.address._replace(name=name)


def _stored(world: PlanWorld, addresses: list[Address]) -> Iterator[Resource]:
    for address in addresses:
        with suppress(UnreadableError):
            if address not in world.submitted and (found := world.before.get(address, "v1")):
                yield found


def _restarts(user: Change, generated: Change) -> bool:
    return (
        user.kind not in _NOT_RESTARTED
        and generated.name in _hashed_names(pod_spec(user.after))
        and dig(user.after, "spec", "updateStrategy", "type") != "OnDelete"
        and dig(user.after, "spec", "paused") is not True
    )
