"""Plans the control planes and worker groups that are written by hand, not by a topology."""

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.machines import (
    UNROLLED_KINDS,
    bootstrap_of,
    infrastructure_of,
    machine_count,
)
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.pending_rollouts import report_waiting
from diffs.expand.cluster_api.planning.report import ClusterReport
from diffs.expand.cluster_api.planning.rollouts import judge
from diffs.expand.cluster_api.topology.inputs import ROLE_LABELS, Part, is_paused
from diffs.model.change import Change
from diffs.model.resource import Address, Resource


def plan_groups(admission: Admission, report: ClusterReport, paused: bool, managed: bool) -> None:
    """Plan a Cluster's hand-written groups. `managed` says whether the Cluster has a topology."""
    fleet = admission.fleet
    groups = fleet.machine_groups.get(report.address, {})
    for address in sorted(groups, key=lambda address: (address.group == names.CORE, str(address))):
        group = groups[address]
        if not (managed and names.OWNED in group.labels):
            _plan_group(admission, report, group, paused)
        elif fleet.world.is_edited(address) and address not in fleet.deleted:
            _plan_direct_edit(fleet, report, group, paused)


def _accepted(fleet: FleetIndex, address: Address | None) -> Change | None:
    if address is None or not fleet.world.is_edited(address) or fleet.refusal(address):
        return None
    return fleet.change(address)


def _plan_group(admission: Admission, report: ClusterReport, group: Resource, paused: bool) -> None:
    fleet, address = admission.fleet, group.address
    change = _accepted(fleet, address)
    kind, name = group.kind, _name_of(group)
    machines = machine_count(group.body)
    after = change.after if change and change.after else group.body
    parts: dict[Part, Change | None] = {
        "infrastructure": _accepted(fleet, infrastructure_of(after)),
        "bootstrap": _accepted(fleet, bootstrap_of(after)),
    }
    edited = {part: found for part, found in parts.items() if found}
    if change and change.action != "unchanged":
        report.conclude("changed")
    if fleet.refusal(address):
        report.conclude("error", f"{kind} {address.name} would be refused")
    # A pool's machines belong to its infrastructure object, which is not a template.
    holders = (change, edited.get("infrastructure") if kind == "MachinePool" else None)
    if report.verdict == "deleted" or any(found and found.action == "delete" for found in holders):
        report.add_group(kind, name, machines, "removed")
    elif change and change.action == "create":
        report.add_group(kind, name, machine_count(after), "added")
    elif kind in UNROLLED_KINDS:
        report.add_kept(kind, name, machines, change)
    elif not (replacement := judge(group.body, change, edited, [])):
        if paused:
            report.add_kept(kind, name, machines, change)
        else:
            report_waiting(admission, report, name, group.body, change)
    elif paused or is_paused(after):
        report.conclude("paused", "it is paused")
        report.add_paused(kind, name, machines)
    else:
        report.add_rollout(kind, name, replacement, 1, str(address))
    grows = (machine_count(after) or 0) > (machines or 0)
    if report.groups[-1].fate in ("added", "replaced", "provider-dependent") or (
        grows and not paused
    ):
        report.making_machines.add(address)


def _plan_direct_edit(
    fleet: FleetIndex, report: ClusterReport, group: Resource, paused: bool
) -> None:
    """Plan a direct edit to a topology's group, which may start a rollout before it is reverted."""
    address, name = group.address, _name_of(group)
    message = (
        f"its topology manages {group.kind} {address.name} and will restore the fields it sets"
    )
    report.say(
        "warning", "managed-by-topology", message, next(iter(fleet.source(group).explain(())), None)
    )
    replacement = judge(group.body, _accepted(fleet, address), {}, [])
    listed = any(rollout.address == str(address) for rollout in report.findings.rollouts)
    if replacement and not listed and not paused:
        report.groups[:] = [
            g for g in report.groups if (g.kind, g.topology_name) != (group.kind, name)
        ]
        report.add_rollout(group.kind, name, replacement, 1, str(address))


def _name_of(group: Resource) -> str | None:
    if group.group != names.CORE:
        return None
    labelled = (group.labels.get(label) for label in ROLE_LABELS.values())
    return str(next(filter(None, labelled), group.name))
