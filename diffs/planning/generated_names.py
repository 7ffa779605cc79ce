"""Shows an object that takes another's place under a new name as one replacement.

Only the plan's view is joined. An apply still creates one object, and may delete the other.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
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

_GENERATED_KINDS: Final = ("ConfigMap", "Secret")
# Their pods keep running when the template changes.
_NOT_RESTARTED: Final = frozenset({"CronJob", "Job", "Pod", "ReplicaSet", "ReplicationController"})


def pair_generated(findings: Findings, world: PlanWorld) -> None:
    """Pair each new ConfigMap or Secret with its predecessor, then drop the replaced deletions."""
    if world.baseline_kind == "none":
        return
    pairing = _Pairing(findings.changes, world)
    changes = [pairing.replacement(change) or change for change in findings.changes]
    # An expander may have paired objects too, such as a renamed machine template.
    replaced = {
        str(Address.of(change.before))
        for change in changes
        if change.action == "replace" and change.origin.by == "input" and change.before
    }
    findings.changes = [c for c in changes if c.action != "delete" or c.address not in replaced]


class _Pairing:
    def __init__(self, changes: list[Change], world: PlanWorld) -> None:
        self._changes, self._world = changes, world

    def replacement(self, change: Change) -> Change | None:
        """Describe a created ConfigMap or Secret as the replacement of an earlier one, if it is."""
        if not _is_new_configuration(change):
            return None
        world = self._world
        resource = world.submitted.get(Address("", change.kind, change.namespace, change.name))
        if not (self._deleted or stem_of(change.name)):
            return None
        users = self._users.get((change.namespace, change.name), [])
        old = next(self._stored(self._candidates(resource, users)), None) if resource else None
        if resource is None or old is None:
            return None
        outcome = Outcome(without_server_fields(old.body), change.after, change.fidelity)
        previous = world.base.get(old.address) if world.base else None
        joined = describe_change(resource, outcome, previous=previous).changes[0]
        joined.details["restarts"] = [user.address for user in users if _restarts(user, change)]
        joined.details["previous_kept"] = str(old.address) not in self._deleted
        return joined

    def _candidates(self, resource: Resource, users: list[Change]) -> Iterator[Address]:
        """Yield the objects that `resource` may replace, the most likely first."""
        address = resource.address
        if stem := resource.unhashed_name or stem_of(address.name):
            named = self._generations.get(address._replace(name=stem), [])
            yield from (old for old in named if str(old) in self._deleted)
            for user in users:
                names = sorted(name for name in _strings(user.before) if stem_of(name) == stem)
                yield from (address._replace(name=name) for name in names)
            yield from named
            return
        # Another tool's suffix could mean anything, so a reference has to make the switch too.
        for field in (field for user in users for field in user.fields):
            if field.after == address.name and _differ_in_suffix(field.before, address.name):
                old = address._replace(name=field.before)
                if str(old) in self._deleted and (old.namespace, old.name) not in self._still_used:
                    yield old

    def _stored(self, addresses: Iterator[Address]) -> Iterator[Resource]:
        world = self._world
        for address in addresses:
            with suppress(UnreadableError):
                if address not in world.submitted and (found := world.before.get(address, "v1")):
                    yield found

    @cached_property
    def _deleted(self) -> set[str]:
        return {change.address for change in self._changes if change.action == "delete"}

    @cached_property
    def _users(self) -> dict[tuple[str | None, str], list[Change]]:
        """The updated objects that now name each created object, by its namespace and name."""
        created = {change.name for change in self._changes if _is_new_configuration(change)}
        found = defaultdict(list)
        for change in self._changes:
            if change.action == "update":
                for name in _strings(change.after) & created:
                    found[change.namespace, name].append(change)
        return found

    @cached_property
    def _still_used(self) -> set[tuple[str | None, str]]:
        """The deleted objects that a submitted one still names, by namespace and name."""
        names = {address.name for address in self._world.deleted}
        submitted = self._world.submitted
        return {(r.namespace, name) for r in submitted for name in _strings(r.body) & names}

    @cached_property
    def _generations(self) -> dict[Address, list[Address]]:
        """Earlier objects by their name without the hash, newest first. No cluster is listed."""
        world = self._world
        saved = [
            resource
            for kind in _GENERATED_KINDS
            for resource in (world.snapshot.of_kind("", kind) if world.snapshot else ())
        ]
        saved.sort(key=lambda found: str(found.metadata.get("creationTimestamp")), reverse=True)
        found = defaultdict(list)
        for address in (*world.deleted, *(resource.address for resource in saved)):
            if stem := stem_of(address.name):
                found[address._replace(name=stem)].append(address)
        return found


def _is_new_configuration(change: Change) -> bool:
    return (
        change.action == "create"
        and change.kind in _GENERATED_KINDS
        and (change.api_version, change.origin.by) == ("v1", "input")
    )


def _strings(body: Object | None) -> set[str]:
    return {leaf for _, leaf in leaves(body) if isinstance(leaf, str)}


def _differ_in_suffix(old: object, new: str) -> bool:
    """Compare names such as `settings-v1` and `settings-v2`, or two that end in a checksum."""
    stem = new.rpartition("-")[0]
    return isinstance(old, str) and bool(stem) and old.rpartition("-")[0] == stem


def _restarts(user: Change, generated: Change) -> bool:
    return (
        user.kind not in _NOT_RESTARTED
        and generated.name in _strings(pod_spec(user.after))
        and dig(user.after, "spec", "updateStrategy", "type") != "OnDelete"
        and dig(user.after, "spec", "paused") is not True
    )
