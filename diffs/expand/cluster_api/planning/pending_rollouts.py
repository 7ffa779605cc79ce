"""Reports machines that were already outdated, and whose rollout the edit allows to proceed."""

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.conversion import path_in
from diffs.expand.cluster_api.api.fields import count, keys, labels_of, name_of, text
from diffs.expand.cluster_api.api.machines import (
    bootstrap_of,
    infrastructure_of,
    kubernetes_version,
    machine_count,
)
from diffs.expand.cluster_api.api.semver import with_v
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.report import ClusterReport, titled
from diffs.expand.cluster_api.planning.rollouts import Replacement
from diffs.expand.cluster_api.topology.inputs import is_paused
from diffs.model.change import Change
from diffs.model.fleet import Certainty, Reason
from diffs.model.paths import get_at
from diffs.model.resource import Address
from diffs.model.values import Json, Object

_STRATEGY = keys("spec.rollout.strategy.type")
_EXPIRY = keys("spec.rollout.before.certificatesExpiryDays")


def report_waiting(
    admission: Admission,
    report: ClusterReport,
    name: str | None,
    stored: Object,
    change: Change | None,
) -> None:
    """Report a group of a running Cluster in which the edit itself outdates no machine."""
    kind, after = stored["kind"], change.after if change and change.after else stored
    event = _release(stored, after, admission.was_paused)
    outdated = _outdated(admission.fleet, stored) if event else 0
    if outdated:
        address = change.address if change else str(Address.of(stored))
        reason = Reason(f"it {event}, and has machines that wait to be replaced", address)
        is_known = kind in ("MachineDeployment", names.KCP)
        certainty: Certainty = "certain" if is_known else "provider-dependent"
        report.add_rollout(kind, name, Replacement(outdated, certainty, [reason]), 1, address)
        return
    report.add_kept(kind, name, machine_count(stored), change)
    # A paused topology writes nothing, so its groups cannot have become outdated during the pause.
    is_managed = names.OWNED in labels_of(stored)
    if outdated is None and not (is_managed and _release(stored, after, False) is None):
        message = (
            f"{titled(kind, name)} {event}, and now replaces any machines that earlier edits "
            "have outdated. The baseline does not show whether there are any; use --live"
        )
        report.say("warning", "hidden-rollout", message)
    if (days := _expiry_days(after)) > _expiry_days(stored):
        message = (
            f"{titled(kind, name)} now replaces any machine whose certificates expire within "
            f"{days} days. The baseline does not show when they expire"
        )
        report.say("warning", "hidden-rollout", message)


def _setting(body: Object, hub_path: tuple[str, ...]) -> Json:
    return get_at(body, path_in(body, hub_path))


def _expiry_days(body: Object) -> int:
    days = _setting(body, _EXPIRY)
    return days if isinstance(days, int) else 0


def _release(stored: Object, after: Object, cluster_resumed: bool) -> str | None:
    """Name the event that lets the group replace its outdated machines, or return None."""
    if is_paused(after) or _setting(after, _STRATEGY) == "OnDelete":
        return None
    if cluster_resumed or is_paused(stored):
        return "is resumed"
    return "leaves the OnDelete strategy" if _setting(stored, _STRATEGY) == "OnDelete" else None


def _outdated(fleet: FleetIndex, group: Object) -> int | None:
    """Count the machines that do not match their stored group. Return None if that is unknown."""
    if group["kind"] == "MachineDeployment":
        owner = text(group, "metadata", "namespace"), name_of(group)
        if sets := fleet.machine_sets.get(owner):
            old = (found for found in sets if _machine_spec(found) != _machine_spec(group))
            return sum(machine_count(found) or 0 for found in old)
    total = count(group, "status", "replicas")
    counts = (count(group, "status", key) for key in ("upToDateReplicas", "updatedReplicas"))
    current = next((found for found in counts if found is not None), None)
    if total is not None and current is not None and total > current:
        return total - current
    running = with_v(text(group, "status", "version"))
    if group["kind"] == names.KCP and running not in ("", kubernetes_version(group)):
        return machine_count(group)
    # A paused controller stops updating status, so trust only a status of the current generation.
    seen = count(group, "status", "observedGeneration")
    is_fresh = seen is not None and seen == count(group, "metadata", "generation")
    return 0 if is_fresh and current is not None else None


def _machine_spec(body: Object) -> tuple[object, ...]:
    """Return the fields on which a MachineDeployment compares its MachineSets."""
    machine = keys("spec.template.spec")
    return (
        kubernetes_version(body),
        infrastructure_of(body),
        bootstrap_of(body) or text(body, *machine, "bootstrap", "dataSecretName"),
        text(body, *machine, "failureDomain"),
    )
