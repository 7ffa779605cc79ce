"""Finds a Cluster's generated objects in the baseline, and derives any that the baseline lacks."""

from collections.abc import Iterator
from dataclasses import replace

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.fields import labels_of, maps, name_of, text
from diffs.expand.cluster_api.api.machines import (
    bootstrap_of,
    infrastructure_of,
    kubernetes_version,
    referenced,
)
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.topology.blueprint import Blueprint, ClusterClass
from diffs.expand.cluster_api.topology.desired import Derived, derive, health_check_of
from diffs.expand.cluster_api.topology.inputs import (
    CONTROL_PLANE_ROLE,
    INFRASTRUCTURE_ROLE,
    ROLE_LABELS,
    WORKER_FAMILIES,
    WORKER_KINDS,
    Cluster,
    Part,
    ReconcileError,
    Role,
    State,
    is_paused,
)
from diffs.expand.cluster_api.topology.patches import Operation
from diffs.model.resource import Address
from diffs.model.values import EARLIER_SUFFIX, Object, dig


class Current:
    def __init__(self, admission: Admission, layout: ClusterClass | None) -> None:
        """Read the objects in the API versions that the new ClusterClass, `layout`, names."""
        self.admission, self._fleet = admission, admission.fleet
        self._versions = {
            (
                reference.address.group,
                reference.address.kind.removesuffix("Template"),
            ): reference.api_version
            for parts in (layout.references.values() if layout else ())
            for reference in parts.values()
        }
        self.objects: State = {}
        self.names: dict[Role, dict[Part, str]] = {}
        # Objects that the baseline lacks. They are assumed to match what the old class derives.
        self.assumed: set[tuple[Role, Part]] = set()
        self.old: Blueprint | None = None
        self._faults: list[str] = []
        self._previous: dict[Role, dict[Part, Derived]] = {}
        self._underivable: ReconcileError | None = None
        stored = admission.stored
        # A Cluster that gains a topology in this plan keeps its existing objects.
        if stored is not None and (stored.topology or layout):
            self._observe(stored)

    def complete(self) -> None:
        """Derive the objects that the baseline lacks, or raise a ReconcileError."""
        stored = self.admission.stored
        if stored is None or not stored.topology:
            return
        if self._faults:
            raise ReconcileError("reconcile-failed", self._faults[0])
        try:
            old = self.admission.blueprint(stored, self.admission.old_class)
            # A base is assumed to be running, so its patches work, even on a provider's defaults.
            is_base = self._fleet.world.baseline_kind == "base"
            self.old = replace(old, is_proven=lambda _: is_base)
        except ReconcileError as error:
            self._underivable = error
        for role in stored.sections:
            self._assume(stored, role)

    def previous(self, role: Role) -> dict[Part, Derived]:
        """Derive a role's objects from the old Cluster and class. Return none if that fails."""
        if role not in self._previous:
            self._previous[role] = {}
            if self.old is not None and role in self.old.cluster.sections:
                try:
                    self._previous[role] = self._derive(self.old, role)
                except ReconcileError as error:
                    self._underivable = error
        return self._previous[role]

    def presumed(self) -> list[Operation]:
        """List the old patch operations that only work if the provider defaults their target."""
        return [
            operation
            for parts in self._previous.values()
            for derived in parts.values()
            for operation in (derived.patched.presumed if derived.patched else ())
        ]

    def kubernetes_versions(self) -> dict[Role, str]:
        return {
            role: kubernetes_version(parts["main"])
            for role, parts in self.objects.items()
            if role != INFRASTRUCTURE_ROLE and "main" in parts
        }

    def _derive(self, old: Blueprint, role: Role) -> dict[Part, Derived]:
        main = self.objects.get(role, {}).get("main")
        version = (role != INFRASTRUCTURE_ROLE and kubernetes_version(main)) or old.cluster.version
        core_version = self.admission.core_version(old.cluster_class)
        return derive(old, role, version, self.names.get(role, {}), EARLIER_SUFFIX, core_version)

    def _observe(self, stored: Cluster) -> None:
        for role, field in (
            (INFRASTRUCTURE_ROLE, "infrastructureRef"),
            (CONTROL_PLANE_ROLE, "controlPlaneRef"),
        ):
            self._read(role, "main", referenced(dig(stored.body, "spec", field), stored.namespace))
        for role, body in self._workers():
            if role in self.objects:
                self._faults.append(f"two objects are labelled as {role}")
            self.objects[role], self.names[role] = {"main": body}, {"main": name_of(body)}
        for role, parts in list(self.objects.items()):
            if role != INFRASTRUCTURE_ROLE and (main := parts.get("main")):
                self._read(role, "infrastructure", infrastructure_of(main))
                self._read(role, "bootstrap", bootstrap_of(main))
                check = Address(names.CORE, "MachineHealthCheck", stored.namespace, name_of(main))
                found = (
                    None if role.family == "machinePool" else self._fleet.world.before.get(check)
                )
                if found and names.OWNED in found.labels:
                    parts["healthCheck"] = found.body

    def _workers(self) -> Iterator[tuple[Role, Object]]:
        for family in WORKER_FAMILIES:
            if error := self._fleet.unreadable(WORKER_KINDS[family]):
                raise error
            for address, group in self._fleet.machine_groups.get(
                self.admission.address, {}
            ).items():
                name = text(labels_of(group.body), ROLE_LABELS[family])
                is_stored = group is not self._fleet.world.submitted.get(address)
                if (
                    address.kind == WORKER_KINDS[family]
                    and names.OWNED in group.labels
                    and name
                    and is_stored
                ):
                    yield Role(family, name), group.body

    def _read(self, role: Role, part: Part, address: Address | None) -> None:
        if address is None:
            return
        self.names.setdefault(role, {})[part] = address.name
        version = self._versions.get((address.group, address.kind.removesuffix("Template")))
        if found := self._fleet.world.before.get(address, version):
            self.objects.setdefault(role, {})[part] = found.body
        elif self._fleet.world.baseline_kind == "live":
            self._faults.append(f"{address.kind} {address.name} is referred to but does not exist")

    def _assume(self, stored: Cluster, role: Role) -> None:
        objects = self.objects.get(role, {})
        missing = {part for part in self.names.get(role, {}) if part not in objects}
        whole = "main" in missing or (not objects and self._is_left_out(stored, role))
        if not (whole or missing or (objects and self._lacks_health_check(stored, role))):
            return
        previous = self.previous(role)
        if not previous and (whole or missing):
            message = f"the baseline lacks {role}, which cannot be derived: {self._underivable}"
            raise ReconcileError("unknown-current-state", message)
        for part, derived in previous.items():
            if part not in objects and (
                whole
                or part in missing
                or (part == "healthCheck" and self._lacks_health_check(stored, role))
            ):
                self.objects.setdefault(role, {})[part] = derived.body
                self.assumed.add((role, part))
                if part != "healthCheck":
                    self.names.setdefault(role, {})[part] = name_of(derived.body)

    def _lacks_health_check(self, stored: Cluster, role: Role) -> bool:
        definition = (
            self.old.cluster_class.sections.get(stored.class_role(role)) if self.old else None
        )
        wanted = definition and (
            health_check_of(definition.spec) or health_check_of(stored.sections[role].spec)
        )
        return bool(wanted) and self._omits(stored, "MachineHealthCheck")

    def _is_left_out(self, stored: Cluster, role: Role) -> bool:
        """Tell whether a role's objects exist, but were left out of the baseline."""
        if self._fleet.world.baseline_kind == "base":
            return True
        if not dig(stored.body, "spec", "controlPlaneRef"):
            return self._fleet.world.baseline_kind != "live" and "uid" not in stored.source.metadata
        return role.name is not None and self._omits(stored, WORKER_KINDS[role.family])

    def _omits(self, stored: Cluster, kind: str) -> bool:
        """Tell whether a snapshot omits a whole kind of which this Cluster must have objects."""
        behind = is_paused(stored.body) or any(
            (condition.get("type"), condition.get("status")) == ("TopologyReconciled", "False")
            for condition in maps(stored.body, "status", "conditions")
        )
        # A snapshot without the control plane is partial, whether or not the Cluster has
        # reconciled.
        is_partial = (CONTROL_PLANE_ROLE, "main") in self.assumed
        return (
            self._fleet.world.baseline_kind != "live"
            and (is_partial or not behind)
            and not self._fleet.listing(kind)
        )
