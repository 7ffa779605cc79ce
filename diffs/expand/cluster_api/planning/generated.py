"""Reports the controller's writes to one role as changes, and the effect on the role's machines."""

from dataclasses import dataclass, replace

from diffs.compare.changes import describe_change
from diffs.expand.cluster_api.api.machines import machine_count
from diffs.expand.cluster_api.planning.causes import Causes
from diffs.expand.cluster_api.planning.current import Current
from diffs.expand.cluster_api.planning.pending_rollouts import report_waiting
from diffs.expand.cluster_api.planning.reconcile import ObjectWrite, RolePlan
from diffs.expand.cluster_api.planning.report import ClusterReport
from diffs.expand.cluster_api.planning.rollouts import judge
from diffs.expand.cluster_api.planning.secrets import derived_secrets, protect
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.inputs import WORKER_KINDS, Part, is_paused
from diffs.expand.cluster_api.topology.naming import is_made_up
from diffs.model.change import Change, FieldChange
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.paths import leaves
from diffs.model.provenance import Origin
from diffs.model.resource import Address, Resource
from diffs.model.values import UNKNOWN, Json, Object

_ORDER: tuple[Part, ...] = ("infrastructure", "bootstrap", "main", "healthCheck")
_REFERENCE_FIELDS: dict[str, Part] = {
    "infrastructureRef": "infrastructure",
    "configRef": "bootstrap",
}


@dataclass
class RoleReporter:
    report: ClusterReport
    current: Current
    # None for a Cluster that is deleted.
    blueprint: Blueprint | None
    plan: RolePlan

    def run(self) -> dict[Part, Change]:
        changes: dict[Part, Change] = {}
        for part in _ORDER:
            if part in self.plan.writes:
                changes[part] = self._change(part, self.plan.writes[part], changes)
        if self.plan.role.family != "cluster":
            self._machines(changes)
        return changes

    def _change(self, part: Part, write: ObjectWrite, earlier: dict[Part, Change]) -> Change:
        outcome, report, role = write.outcome, self.report, self.plan.role
        body = outcome.after or outcome.before or {}
        origin = Origin(
            "cluster-api", report.where.file, report.where.line, report.address.name, role.name
        )
        found = describe_change(Resource(body, origin, lambda _: ()), outcome)
        change = found.changes[0]
        change.address = self._address(outcome.before or body)
        report.predicted.append(change.address)
        report.findings.changes.append(change)
        for remark in found.diagnostics:
            if remark.severity != "note":
                report.findings.diagnostics.append(replace(remark, address=change.address))
            elif remark.code != NO_EFFECT:
                # A note is about the kind. Without an address, it is shown once for all Clusters.
                report.findings.diagnostics.append(Diagnostic("note", remark.code, remark.message))
        if change.action == "unchanged":
            return change
        report.conclude("changed")
        if write.derived and self.blueprint:
            before = self.current.previous(role).get(part)
            base = self.current.admission.fleet.world.base
            causes = Causes(
                self.current.old, self.blueprint, role, part, before, write.derived, base
            )
            change.fields = tuple(_explained(f, causes, body, earlier) for f in change.fields)
            if write.derived.template:
                report.reached.add(write.derived.template.source.address)
                change.unknown = tuple(at for at, v in leaves(change.after) if UNKNOWN in str(v))
        values = self._secret_values(part, write)
        report.findings.secrets |= protect(change, values)
        if change.error:
            report.findings.secrets |= {value for value in values if isinstance(value, str)}
        return change

    def _address(self, body: Object) -> str:
        """Append the Cluster and group to a placeholder name, which may repeat across Clusters."""
        address = Address.of(body)
        if not is_made_up(address.name):
            return str(address)
        return f"{address}@{self.report.address.name}/{self.plan.role.name or ''}".removesuffix("/")

    def _secret_values(self, part: Part, write: ObjectWrite) -> list[Json]:
        role = self.plan.role
        sides = (
            (self.current.old, self.current.previous(role).get(part)),
            (self.blueprint, write.derived),
        )
        return [
            value
            for blueprint, derived in sides
            if blueprint and derived
            for value in derived_secrets(blueprint, role, part, derived)
        ]

    def _machines(self, changes: dict[Part, Change]) -> None:
        plan, report, name = self.plan, self.report, self.plan.role.name
        stored, main = plan.stored.get("main"), changes.get("main")
        if stored is None:
            kind = main.kind if main else WORKER_KINDS.get(plan.role.family, "ControlPlane")
            machines = machine_count(main.after) if main and main.after else None
            report.add_group(
                kind, name, machines, "held" if plan.course.held else "added", plan.course.held
            )
        elif plan.course.held:
            report.add_group(stored["kind"], name, machine_count(stored), "held", plan.course.held)
        elif plan.step == "delete":
            report.add_group(stored["kind"], name, machine_count(stored), "removed")
        elif main and (replacement := judge(stored, main, changes, plan.course.steps)):
            if is_paused(main.after or stored):
                report.add_paused(stored["kind"], name, machine_count(stored))
            else:
                stage = plan.course.stage
                report.add_rollout(stored["kind"], name, replacement, stage, main.address)
        else:
            report_waiting(self.current.admission, report, name, stored, main)


def _explained(
    edit: FieldChange, causes: Causes, shown: Object, earlier: dict[Part, Change]
) -> FieldChange:
    """Add a field's causes. A template reference inherits those of the template's rotation."""
    part = next((part for field, part in _REFERENCE_FIELDS.items() if field in edit.path), None)
    if part in earlier and (rotated := earlier[part]).action == "replace":
        inherited = (
            cause for f in rotated.fields if f.path[0] != "metadata" for cause in f.because
        )
        return replace(edit, because=tuple(dict.fromkeys(inherited)))
    is_new_name = edit.path == ("metadata", "name")
    return edit if is_new_name else replace(edit, because=causes.of(edit.path, shown))
