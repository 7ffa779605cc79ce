"""Works out one Cluster's stored state, and its state after the admission webhooks have run."""

from collections.abc import Iterator
from functools import cached_property

from diffs.expand.cluster_api.api.fields import maps, text, version_of
from diffs.expand.cluster_api.api.names import CORE, KCP, V1BETA1, V1BETA2
from diffs.expand.cluster_api.api.ownership import written_spec
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex, summarise
from diffs.expand.cluster_api.topology.blueprint import Blueprint, ClusterClass
from diffs.expand.cluster_api.topology.inputs import (
    CONTROL_PLANE_ROLE,
    TOPOLOGY,
    Cluster,
    ReconcileError,
    State,
    differs,
    is_paused,
    values_by_name,
)
from diffs.expand.cluster_api.topology.variables import VARIABLES, keep_stored_defaults
from diffs.expand.cluster_api.webhooks.cluster import (
    class_fit_problems,
    cluster_problems,
    rebase_problems,
    version_problems,
)
from diffs.merge.problem import Problem, invalid
from diffs.model.errors import UnreadableError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import get_at
from diffs.model.resource import Address
from diffs.model.values import EARLIER_SUFFIX, UNKNOWN, Object, dig


class Admission:
    def __init__(self, fleet: FleetIndex, address: Address) -> None:
        self.fleet, self.address = fleet, address
        world = fleet.world
        self.manifest = world.submitted.get(address)
        self.found = world.before.get(address)
        self.change = world.change(address) if address in fleet.touched else None
        self._written = Cluster(self.found.body, self.found) if self.found else None
        self.stored = self._written and _defaulted(self._written, self.old_class)
        self.was_paused = self.found is not None and is_paused(self.found.body)

    @cached_property
    def old_class(self) -> ClusterClass | None:
        address = self._written and self._written.class_address
        return self.fleet.old_class(address) if address else None

    def class_of(self, cluster: Cluster) -> ClusterClass | None:
        return self.fleet.new_class(cluster.class_address) if cluster.class_address else None

    @cached_property
    def proposed(self) -> Cluster | None:
        """Return the submitted Cluster with its defaults, or None if the API server rejects it."""
        if self.manifest is None or self.change is None:
            return None
        after = self.fleet.world.after.get(self.address)
        if after is None or self.change.action == "rejected":
            return None
        cluster = Cluster(after.body, self.manifest)
        if self.stored and self._written and cluster.topology:
            if sent := self._sent(self._written, cluster):
                cluster = _with_own_variables(cluster)
            cluster = keep_stored_defaults(self.stored, sent or self._written, cluster)
        return _defaulted(cluster, self.class_of(cluster))

    def _sent(self, written: Cluster, applied: Cluster) -> Cluster | None:
        """Return the Cluster as clients sent it, if the World's merged variables may be wrong."""
        found, base = written.source, self.fleet.world.base
        is_live = self.fleet.world.baseline_kind == "live"
        if is_live and applied.class_address and self.fleet.world.is_edited(applied.class_address):
            # The dry run took its defaults from the stored ClusterClass, not from the submitted
            # class.
            return Cluster(found.body | {"spec": written_spec(found.body) or {}}, found)
        earlier = base.get(self.address) if base and "managedFields" not in found.metadata else None
        return Cluster(earlier.body, earlier) if earlier else None

    def refusal(self, observed: State) -> str | None:
        """Say why the Cluster webhooks would reject the manifest, even if it is unchanged."""
        return summarise(self._problems(self.proposed, observed)) if self.proposed else None

    def _problems(self, cluster: Cluster, observed: State) -> Iterator[Problem]:
        old = self.stored
        yield from cluster_problems(cluster, old)
        if (layout := self.class_of(cluster)) is None:
            # Only a new Cluster may name a ClusterClass that does not exist yet.
            if self.is_moved_to_no_class():
                yield invalid(str(self.missing_class(cluster)), *TOPOLOGY, "classRef")
            return
        yield from layout.variables.check(cluster, old).problems
        yield from class_fit_problems(cluster, layout)
        if old and old.class_address:
            yield from version_problems(cluster, old, layout, observed)
            earlier = self.class_of(old) or self.old_class
            if earlier and old.class_address != cluster.class_address:
                yield from rebase_problems(earlier, layout)

    def unapplied(self) -> Cluster | None:
        """Return the stored Cluster with the new class's defaults, which the controller adds."""
        return self.stored and _defaulted(self.stored, self.class_of(self.stored))

    def client_side_differences(self) -> list[str]:
        """List the variables that a client-side apply would change by replacing the list."""
        if not (self.manifest and self.proposed and self.stored):
            return []
        replaced = Cluster(self.manifest.body, self.manifest)
        if not maps(replaced.topology, "variables"):
            return []
        replaced = _defaulted(replaced, self.class_of(replaced))
        left, right = (values_by_name(get_at(c.body, VARIABLES)) for c in (self.proposed, replaced))
        return [name for name in {**left, **right} if differs(left, right, (name,))]

    def is_moved_to_no_class(self) -> bool:
        new, old = self.proposed, self.stored
        if not (new and new.class_address and old and self.class_of(old)):
            return False
        return self.class_of(new) is None

    def missing_class(self, cluster: Cluster) -> ReconcileError:
        address = cluster.class_address or self.address
        why = "is neither in the input nor in the baseline"
        if address in self.fleet.world.submitted:
            why = "would be refused"
        message = f"ClusterClass {address.namespace}/{address.name} {why}"
        where = cluster.cause((*TOPOLOGY, "classRef", "name"))
        return ReconcileError("missing-class", message, where)

    def blueprint(self, cluster: Cluster, layout: ClusterClass | None) -> Blueprint:
        if layout is None:
            raise self.missing_class(cluster)
        uid = text(cluster.body, "metadata", "uid") or EARLIER_SUFFIX if self.found else UNKNOWN
        return Blueprint(cluster, layout, self._has_old_contract(layout), uid)

    def core_version(self, layout: ClusterClass) -> str:
        """Choose the API version for generated objects of Cluster API's own kinds."""
        versions = {version_of(found.body) for found in (layout.source, self.found) if found}
        return V1BETA1 if versions == {V1BETA1} else V1BETA2

    def _has_old_contract(self, layout: ClusterClass) -> bool:
        template = layout.templates[CONTROL_PLANE_ROLE]["main"].body
        version = version_of(template)
        if template["kind"] == f"{KCP}Template":
            return version != V1BETA2
        labels = self._definition_labels(layout)
        for contract in (V1BETA2, V1BETA1):
            if version in text(labels, f"{CORE}/{contract}").split("_"):
                return contract == V1BETA1
        if dig(template, "spec", "template", "spec", "machineTemplate", "spec"):
            return False
        return version != V1BETA2 or version_of(layout.source.body) == V1BETA1

    def _definition_labels(self, layout: ClusterClass) -> Object:
        template = layout.references[CONTROL_PLANE_ROLE]["main"].address
        name = f"{template.kind.removesuffix('Template').lower()}s.{template.group}"
        try:
            found = self.fleet.world.after.get(
                Address("apiextensions.k8s.io", "CustomResourceDefinition", None, name)
            )
        except UnreadableError:
            return {}
        return found.labels if found else {}


def _defaulted(cluster: Cluster, layout: ClusterClass | None) -> Cluster:
    return layout.variables.defaulted(cluster) if layout else cluster


def _with_own_variables(cluster: Cluster) -> Cluster:
    """Return the Cluster with only the variables that its manifest lists."""
    listed = {"spec": {"topology": {"variables": dig(cluster.source.body, *VARIABLES)}}}
    return Cluster(apply_merge_patch(cluster.body, listed), cluster.source)
