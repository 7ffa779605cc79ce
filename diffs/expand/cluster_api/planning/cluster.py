"""Plans one Cluster. A failure here affects no other Cluster."""

from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.current import Current
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.managed import ManagedPlanner
from diffs.expand.cluster_api.planning.report import ClusterReport
from diffs.expand.cluster_api.planning.secrets import scrubbed, secrets_in
from diffs.expand.cluster_api.planning.standalone import plan_groups
from diffs.expand.cluster_api.planning.submitted import amend_submitted
from diffs.expand.cluster_api.topology.inputs import TOPOLOGY, Cluster, differs, is_paused
from diffs.expand.cluster_api.topology.variables import VARIABLES
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.errors import UnreadableError
from diffs.model.provenance import Cause
from diffs.model.resource import Address


def plan_cluster(fleet: FleetIndex, address: Address) -> ClusterReport:
    manifest = fleet.world.submitted.get(address)
    report = ClusterReport(
        address, Cause(manifest.origin.file, manifest.origin.line) if manifest else Cause()
    )
    definition = None
    try:
        definition = _plan(Admission(fleet, address), report)
    except UnreadableError as error:
        report.say("error", "unknown-current-state", f"its objects cannot be read: {error}")
    # If an object is both submitted and managed by the topology, show the submitted change.
    submitted = {
        str(found) for found in fleet.machine_groups.get(address, ()) if found in fleet.touched
    }
    report.findings.changes[:] = [c for c in report.findings.changes if c.address not in submitted]
    report.finish(definition)
    return report


def _plan(admission: Admission, report: ClusterReport) -> Address | None:
    fleet, stored = admission.fleet, admission.stored
    if not report.where.file and admission.found:
        report.where = Cause(admission.found.origin.file, admission.found.origin.line)
    wanted = admission.proposed or stored
    current = Current(admission, admission.class_of(wanted) if wanted else None)
    refusal = admission.refusal(current.objects)
    if admission.change:
        report.add_manifest_findings(amend_submitted(fleet, admission.address, refusal))
    for found in (stored, admission.proposed):
        report.findings.secrets |= scrubbed(secrets_in(found.body if found else None))
    refused = admission.manifest is not None and (refusal is not None or admission.proposed is None)
    if refused:
        report.conclude("error", "its manifest would be refused")
    if admission.proposed and admission.is_moved_to_no_class():
        report.fail(admission.missing_class(admission.proposed))
    cluster = admission.unapplied() if refused or not admission.manifest else admission.proposed
    managed = ManagedPlanner(admission, current, report)
    if admission.address in fleet.deleted:
        report.conclude("deleted")
        if stored and stored.topology:
            managed.delete()
    elif cluster is not None:
        if stored is None:
            report.conclude("created")
        if cluster.topology:
            managed.reconcile(cluster)
            if not refused:
                _remark_on_manifest(admission, cluster, report)
                _remark_on_order(admission, report)
    paused = bool(cluster and is_paused(cluster.body))
    plan_groups(admission, report, paused, managed=bool(cluster and cluster.topology))
    return wanted.class_address if wanted else None


def _remark_on_order(admission: Admission, report: ClusterReport) -> None:
    """Warn of a rollout that may start after the class is applied and before the Cluster is."""
    fleet, between = admission.fleet, admission.unapplied()
    layout = admission.class_of(between) if between else None
    if not (between and layout and fleet.world.is_edited(between.address)):
        return
    if report.verdict in ("error", "unknown") or not fleet.is_class_edited(layout):
        return
    trial = ClusterReport(report.address, report.where)
    ManagedPlanner(admission, Current(admission, layout), trial).reconcile(between)
    listed = {rollout.address for rollout in report.findings.rollouts}
    listed |= {change.address for change in report.findings.changes if change.action == "delete"}
    extra = [r for r in trial.findings.rollouts if r.address not in listed]
    if extra:
        groups = ", ".join(rollout.topology_name or "the control plane" for rollout in extra)
        message = (
            f"the class edit alone would replace the machines of {groups}, and that rollout may "
            "start before this manifest is applied. Pause the Cluster first to prevent that"
        )
        report.say("warning", "apply-order", message)


def _remark_on_manifest(admission: Admission, cluster: Cluster, report: ClusterReport) -> None:
    if names := admission.client_side_differences():
        message = (
            f"this plan keeps the stored defaults of {', '.join(names)}, as a server-side apply "
            "does. A client-side `kubectl apply` would replace them with the class's current "
            "defaults, and may replace machines"
        )
        report.say("warning", "client-side-apply", message, cluster.cause(VARIABLES))
    stored = admission.stored
    may_roll = any(found.code == "hidden-rollout" for found in report.findings.diagnostics)
    is_idle = report.verdict == "unaffected" and not may_roll
    if is_idle and stored and admission.fleet.world.is_edited(cluster.address):
        held = next((group.note for group in report.groups if group.fate == "held"), None)
        if differs(stored.body, cluster.body, TOPOLOGY):
            why = held or "the class derives the same objects from it"
            report.say("note", NO_EFFECT, f"the edit to its topology changes no object: {why}")
