"""Reads what differs out of a drift check's plan, and asks the cluster who set those fields."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final, TypedDict

import orjson

from dashboard.core.fields import storable
from dashboard.drift.values import in_short
from dashboard.plans.models import Plan
from dashboard.plans.results import stored_changes, stored_json
from dashboard.targets.baseline import connect
from diffs.kube.live import LiveCluster
from diffs.merge.fields.last_writer import last_writer
from diffs.model.applier import IGNORED_BY_FLUX, SUSPENDED
from diffs.model.change import Change, FieldChange
from diffs.model.errors import TopoplanError
from diffs.model.paths import describe, leaves, server_notation
from diffs.model.resource import LAST_APPLIED, Address, group_of
from diffs.model.values import ABSENT, UNKNOWN, Object, as_map, dig

_HOOKS: Final = frozenset(("helm.sh/hook", "argocd.argoproj.io/hook"))
# Hooks, a chart's crds/ and objects that are only ever created are skipped by design.
_PAUSED: Final = re.compile(f"{SUSPENDED}|{IGNORED_BY_FLUX}")
_MOST_FIELDS: Final = 10
# Each object costs one request. Beyond this many, the plan's conflicts still name the managers.
_MOST_READS: Final = 200


class DriftedField(TypedDict):
    path: str
    # In short, and redacted. None if the field is absent on that side.
    found: str | None
    wanted: str | None
    # Who last set the field in the cluster, and when that manager last changed the object.
    manager: str | None
    changed_at: str | None


@dataclass
class Difference:
    action: str
    fields: list[DriftedField]
    field_count: int


@dataclass
class Comparison:
    # A blocked plan may lack objects, as when a build failed.
    is_blocked: bool
    differences: dict[str, Difference] = field(default_factory=dict)
    # The addresses of the objects that are known to be as they should.
    matching: set[str] = field(default_factory=set)
    not_compared: set[str] = field(default_factory=set)

    @property
    def is_complete(self) -> bool:
        return not (self.is_blocked or self.not_compared)

    def is_unsure_of(self, address: str) -> bool:
        is_settled = address in self.matching or address in self.differences
        return not is_settled and (self.is_blocked or address in self.not_compared)


def compare(plan: Plan) -> Comparison:
    assert plan.target is not None
    connection, found = connect(plan.target), Comparison(plan.blocked, not_compared=_paused(plan))
    cluster = LiveCluster(connection) if connection else None
    for change in stored_changes(plan):
        # A Terraform plan in JSON says nothing of the present.
        if not change.producer.is_kubernetes or _is_hook(change):
            continue
        address = storable(change.address)
        counted = [f for f in change.fields if not (f.ignored or _is_bookkeeping(f))]
        fields = [f for f in counted if not _is_unknown(f)]
        is_edit = change.before is not None and change.after is not None
        if change.fidelity == "unknown" or address in found.not_compared:
            found.not_compared.add(address)
        elif (
            change.action in ("unchanged", "forget")
            or change.ignored
            or (change.action == "update" and change.fields and not counted)
        ):
            found.matching.add(address)
        elif not fields and (is_edit or change.action == "rejected"):
            found.not_compared.add(address)
        else:
            can_read = cluster if len(found.differences) < _MOST_READS and fields else None
            described = list(_described(change, fields[:_MOST_FIELDS], _stored(change, can_read)))
            found.differences[address] = Difference(change.action, described, len(fields))
    return found


def _paused(plan: Plan) -> set[str]:
    """Return the objects that Flux is told to leave alone. A plan shows them as unchanged."""
    notes = (d for d in orjson.loads(stored_json(plan))["diagnostics"] if d["address"])
    skipped = (note for note in notes if note["code"] == "not-applied")
    return {storable(note["address"]) for note in skipped if _PAUSED.search(note["message"])}


def _is_hook(change: Change) -> bool:
    """A hook runs again whenever anything else in its release differs, and may delete itself."""
    return not _HOOKS.isdisjoint(as_map(dig(change.after, "metadata", "annotations")))


def _is_bookkeeping(changed: FieldChange) -> bool:
    """kubectl rewrites its copy of the manifest whenever another field differs."""
    return tuple(changed.path) == ("metadata", "annotations", LAST_APPLIED)


def _is_unknown(changed: FieldChange) -> bool:
    """An encrypted or random value would otherwise differ at every check."""
    return any(isinstance(leaf, str) and UNKNOWN in leaf for _, leaf in leaves(changed.after))


def _stored(change: Change, cluster: LiveCluster | None) -> Object:
    address = Address(
        group_of(change.api_version or "v1"), change.kind, change.namespace, change.name
    )
    with suppress(TopoplanError):
        if resource := cluster and cluster.get(address, change.api_version):
            return resource.body
    return {}


def _described(change: Change, fields: list[FieldChange], stored: Object) -> Iterator[DriftedField]:
    conflicting = {conflict.path: conflict.manager for conflict in change.conflicts}
    for changed in fields:
        writer = last_writer(stored, changed.path) if changed.before is not ABSENT else {}
        yield DriftedField(
            path=describe(changed.path),
            found=in_short(changed.before),
            wanted=in_short(changed.after),
            manager=writer.get("manager") or conflicting.get(server_notation(changed.path)),
            changed_at=writer.get("time"),
        )
