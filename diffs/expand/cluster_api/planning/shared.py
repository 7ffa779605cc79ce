"""Plans ClusterClasses, templates and other shared objects: rejections and ineffective edits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from diffs.expand.cluster_api.api.machines import bootstrap_of, infrastructure_of
from diffs.expand.cluster_api.api.names import OWNED
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex
from diffs.expand.cluster_api.planning.submitted import amend_submitted
from diffs.expand.cluster_api.topology.blueprint import ClusterClass
from diffs.expand.cluster_api.topology.inputs import is_class, named, values_by_name
from diffs.expand.cluster_api.topology.variables import VARIABLES, schema_of
from diffs.expand.cluster_api.webhooks.providers import inner_spec_changes, is_immutable_template
from diffs.merge.openapi import apply_defaults
from diffs.model.diagnostic import NO_EFFECT, Diagnostic, Severity
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.fleet import Verdict
from diffs.model.paths import get_at
from diffs.model.provenance import Cause
from diffs.model.resource import Address, Resource
from diffs.model.values import same

_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Reach:
    """Holds one Cluster's verdict, and the class templates behind its changes."""

    verdict: Verdict
    templates: frozenset[Address]
    # The hand-written groups that make new machines in this plan.
    making_machines: frozenset[Address]


def listed(addresses: list[Address]) -> str:
    shown = ", ".join(address.name for address in addresses[:_MAX_NAMED])
    return shown + (
        f" and {len(addresses) - _MAX_NAMED} more" if len(addresses) > _MAX_NAMED else ""
    )


class SharedObjects:
    def __init__(self, fleet: FleetIndex, reach: Callable[[Address], Reach]) -> None:
        self.fleet = fleet
        self._reach = reach

    def plan(self, address: Address) -> Findings:
        fleet, manifest = self.fleet, self.fleet.world.submitted.get(address)
        try:
            findings = amend_submitted(fleet, address, fleet.refusal(address))
            if manifest and fleet.world.is_edited(address) and not fleet.refusal(address):
                if is_class(address):
                    findings.diagnostics += self._class_remarks(manifest)
                elif address.kind.endswith("Template"):
                    findings.diagnostics += self._template_remarks(manifest)
        except UnreadableError as error:
            message = f"The effect on Clusters cannot be predicted: {error}"
            return Findings(
                diagnostics=[Diagnostic("error", "unknown-current-state", message, str(address))]
            )
        return findings

    @cached_property
    def groups_by_reference(self) -> dict[Address | None, list[tuple[Address, Resource]]]:
        """Map each object to the hand-written groups that refer to it, with their Clusters."""
        found: dict[Address | None, list[tuple[Address, Resource]]] = {}
        for cluster, groups in self.fleet.machine_groups.items():
            for address, group in groups.items():
                if OWNED not in group.labels:
                    body = (self.fleet.world.submitted.get(address) or group).body
                    for target in (infrastructure_of(body), bootstrap_of(body)):
                        found.setdefault(target, []).append((cluster, group))
        return found

    def _class_remarks(self, manifest: Resource) -> Iterator[Diagnostic]:
        address = manifest.address
        old, new = self.fleet.old_class(address), self.fleet.new_class(address)
        users = self.fleet.users_after.get(address, [])
        if self.fleet.unreadable("Cluster") or new is None or (old and same(old.spec, new.spec)):
            return
        if not users:
            message = "This class reaches no cluster: none in the input or the baseline uses it."
            yield Diagnostic.about(manifest, "warning" if old else "note", NO_EFFECT, message)
        elif old:
            defaults = list(self._default_remarks(old, new, users))
            yield from defaults
            if not defaults and (why := self._why_idle(users, None)):
                why = self._unused_worker_classes(old, new, users) or why
                yield Diagnostic.about(
                    manifest, "warning", NO_EFFECT, f"This edit reaches no cluster: {why}."
                )

    def _why_idle(self, users: list[Address], template: Address | None) -> str | None:
        """Say why an edit changes none of these Clusters. Return None if it does, or might."""
        paused = []
        for user in users:
            reach = self._reach(user)
            changed = reach.verdict in ("changed", "created") and template in (
                None,
                *reach.templates,
            )
            if changed or reach.verdict in ("error", "unknown"):
                return None
            paused += [user] if reach.verdict == "paused" else []
        if len(paused) == len(users):
            return f"every Cluster that uses it is paused ({listed(paused)})"
        running = [user for user in users if user not in paused]
        why = f"after patches and overrides, the objects of {listed(running)} are the same"
        return why + (f"; paused: {listed(paused)}" if paused else "")

    def _unused_worker_classes(
        self, old: ClusterClass, new: ClusterClass, users: list[Address]
    ) -> str | None:
        edited = {role for role, found in new.sections.items() if old.sections.get(role) != found}
        if not edited or not same(old.spec | {"workers": None}, new.spec | {"workers": None}):
            return None
        for user in users:
            admission = Admission(self.fleet, user)
            cluster = admission.proposed or admission.stored
            if cluster and not edited.isdisjoint(map(cluster.class_role, cluster.sections)):
                return None
        return (
            f"no Cluster uses worker class {', '.join(sorted(str(role.name) for role in edited))}"
        )

    def _default_remarks(
        self, old: ClusterClass, new: ClusterClass, users: list[Address]
    ) -> Iterator[Diagnostic]:
        for name, definition in new.variables.definitions.items():
            schema = schema_of(definition)
            earlier = schema_of(old.variables.definitions.get(name, {}))
            before, after = (apply_defaults(None, found) for found in (earlier, schema))
            if before is None or after is None or same(before, after):
                continue
            keeping = [user for user in users if not same(self._value(user, name), after)]
            if keeping:
                where = new.cause(
                    ("spec", "variables", named(name), "schema", "openAPIV3Schema", "default")
                )
                message = (
                    f"The new default of {name} does not reach {listed(keeping)}: "
                    "a Cluster keeps the value that it sets, or the default that was stored in it."
                )
                nowhere = len(keeping) == len(users)
                yield _at(
                    where,
                    new.address,
                    "warning" if nowhere else "note",
                    NO_EFFECT if nowhere else "stored-default",
                    message,
                )

    def _value(self, user: Address, name: str) -> object:
        admission = Admission(self.fleet, user)
        cluster = admission.proposed or admission.stored
        return values_by_name(get_at(cluster.body, VARIABLES)).get(name) if cluster else None

    def _template_remarks(self, manifest: Resource) -> Iterator[Diagnostic]:
        address, world = manifest.address, self.fleet.world
        before, after = world.before.get(address, manifest.api_version), world.after.get(address)
        spec_edited = bool(before and after and inner_spec_changes(before.body, after.body))
        if spec_edited and is_immutable_template(address) is None:
            message = (
                "Most providers reject an edit to a template's spec, but this plan assumes that "
                "yours accepts it. To be safe, give the template a new name."
            )
            yield Diagnostic.about(manifest, "warning", "immutable-template", message)
        holders = self.groups_by_reference.get(address, ())
        if any(group.address in self._reach(cluster).making_machines for cluster, group in holders):
            return
        groups = [group.address for _, group in holders]
        classes = [found for found in self.fleet.classes if address in found.template_addresses]
        users = [
            user for found in classes for user in self.fleet.users_after.get(found.address, ())
        ]
        why = None
        if groups and spec_edited:
            why = (
                f"only new machines of {listed(groups)} will use it. To replace the running "
                "machines, give the template a new name and update the reference"
            )
        elif classes and before:
            why = self._why_idle(users, address) if users else "no Cluster uses its class"
        elif (
            not (groups or classes or self._is_used_otherwise(manifest))
            and world.baseline_kind != "none"
        ):
            why = "no ClusterClass or machine group in the input or the baseline refers to it"
        if why and not self.fleet.unreadable("Cluster"):
            yield Diagnostic.about(
                manifest, "warning", NO_EFFECT, f"This edit reaches no running machine: {why}."
            )

    def _is_used_otherwise(self, manifest: Resource) -> bool:
        """Tell whether a template may have users that this module does not look for."""
        traced = (
            "MachineTemplate",
            "MachinePoolTemplate",
            "ClusterTemplate",
            "ControlPlaneTemplate",
            "ConfigTemplate",
        )
        return not manifest.kind.endswith(traced) or OWNED in manifest.labels


def _at(where: Cause, address: Address, severity: Severity, code: str, message: str) -> Diagnostic:
    return Diagnostic(severity, code, message, str(address), where.file, where.line)
