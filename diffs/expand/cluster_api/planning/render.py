"""Renders the objects that the topology controller would derive in its next reconcile."""

from collections.abc import Iterator

from diffs.expand.cluster_api.api.fields import version_of
from diffs.expand.cluster_api.api.names import V1BETA1, V1BETA2
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.current import Current
from diffs.expand.cluster_api.planning.fleet_index import FleetIndex, summarise
from diffs.expand.cluster_api.topology.blueprint import Blueprint, extension_names
from diffs.expand.cluster_api.topology.desired import derive
from diffs.expand.cluster_api.topology.inputs import Cluster, ReconcileError
from diffs.expand.cluster_api.topology.upgrade import plan_upgrade
from diffs.model.errors import InputError
from diffs.model.resource import Address
from diffs.model.values import Object, clone


def render_cluster(fleet: FleetIndex, address: Address) -> list[Object]:
    admission = Admission(fleet, address)
    cluster = admission.proposed or admission.unapplied()
    if cluster is None and admission.manifest and admission.change:
        origin = admission.manifest.origin
        raise InputError(
            f"Cluster {address.name}: {admission.change.error}", origin.file, origin.line
        )
    if cluster is None or not cluster.topology or address in fleet.deleted:
        return []
    try:
        return list(_objects(admission, cluster))
    except ReconcileError as error:
        where = error.where or cluster.cause(())
        raise InputError(f"Cluster {address.name}: {error}", where.file, where.line) from None


def _objects(admission: Admission, cluster: Cluster) -> Iterator[Object]:
    address = cluster.class_address
    if address and (refusal := admission.fleet.refusal(address)):
        raise ReconcileError("rejected", f"ClusterClass {address.name} would be refused: {refusal}")
    blueprint = admission.blueprint(cluster, admission.class_of(cluster))
    _check(blueprint)
    current = Current(admission, blueprint.cluster_class)
    versions = current.kubernetes_versions()
    courses = plan_upgrade(blueprint, versions)
    upgrading = any(course.steps for course in courses.values())
    is_old = version_of(blueprint.cluster_class.source.body) == V1BETA1
    for role, course in courses.items():
        first_step = course.steps[0] if course.steps and course.stage == 1 else None
        version = first_step or (upgrading and versions.get(role)) or course.version
        known = current.names.get(role, {})
        derived = derive(
            blueprint, role, version, known, core_version=V1BETA1 if is_old else V1BETA2
        )
        yield from (clone(found.body) for found in derived.values())


def _check(blueprint: Blueprint) -> None:
    layout = blueprint.cluster_class
    if problems := summarise(layout.variables.check(blueprint.cluster).problems):
        raise ReconcileError("invalid-variables", problems)
    if layout.is_extended:
        calls = ", ".join(
            name for patch in layout.external_patches for name in extension_names(patch)
        )
        raise ReconcileError(
            "unknown-external-patch", f"its class calls {calls}, which cannot be run here"
        )
