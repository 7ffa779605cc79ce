"""Validates a Cluster as its webhook does, apart from the variables."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import ip_network

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.fields import annotations_of, maps, text
from diffs.expand.cluster_api.api.machines import kubernetes_version
from diffs.expand.cluster_api.api.semver import parse_version
from diffs.expand.cluster_api.topology.desired import health_check_of
from diffs.expand.cluster_api.topology.inputs import (
    TOPOLOGY,
    WORKER_FAMILIES,
    ClassLayout,
    Cluster,
    State,
)
from diffs.expand.cluster_api.topology.upgrade import (
    concurrency_of,
    listed_versions,
    plan_extension,
)
from diffs.expand.cluster_api.webhooks.compatibility import incompatibilities
from diffs.expand.cluster_api.webhooks.settings import section_problems
from diffs.merge.names import label_value
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.model.values import Object, as_list, dig

_VERSION = (*TOPOLOGY, "version")


def cluster_problems(cluster: Cluster, old: Cluster | None) -> Iterator[Problem]:
    """Yield the problems that do not depend on the ClusterClass."""
    if label_value(cluster.name):
        yield invalid("a Cluster's name must be a valid label value", "metadata", "name")
    for network in ("pods", "services"):
        path = ("spec", "clusterNetwork", network, "cidrBlocks")
        if not all(map(_is_cidr, as_list(dig(cluster.body, *path)))):
            yield invalid("not a CIDR block", *path)
    if old and old.topology and not cluster.topology:
        yield forbidden("cannot be removed from an existing Cluster", *TOPOLOGY)
    if not cluster.class_address:
        return
    if old and not old.topology and names.SKIP_CLASS_CHECK not in annotations_of(cluster.body):
        yield forbidden(f"cannot be added to a Cluster without {names.SKIP_CLASS_CHECK}", *TOPOLOGY)
    if not cluster.class_address.name:
        yield required(*TOPOLOGY, "classRef", "name")
    if not parse_version(cluster.version):
        yield invalid("must be a semantic version such as v1.34.0", *_VERSION)
    if concurrency_of(cluster) is None:
        yield invalid("must be 1 or more", "metadata", "annotations", names.UPGRADE_CONCURRENCY)
    yield from _entry_problems(cluster)


def _is_cidr(block: object) -> bool:
    try:
        ip_network(str(block), strict=False)
    except ValueError:
        return False
    return "/" in str(block)


def _entry_problems(cluster: Cluster) -> Iterator[Problem]:
    for family in WORKER_FAMILIES:
        entries = maps(cluster.topology, "workers", f"{family}s")
        for name, uses in Counter(text(entry, "name") for entry in entries).items():
            if uses > 1 or not name or label_value(name):
                detail = f"the name {name!r} must be unique and a valid label value"
                yield invalid(detail, *TOPOLOGY, "workers", f"{family}s")
    for section in cluster.sections.values():
        yield from section_problems(section.spec, section.path)


def class_fit_problems(cluster: Cluster, layout: ClassLayout) -> Iterator[Problem]:
    """Yield the settings of a Cluster that its ClusterClass does not allow."""
    versions = listed_versions(layout.spec)
    if versions and cluster.version not in versions:
        yield invalid(f"{cluster.version} is not one of the class's kubernetesVersions", *_VERSION)
    for role, (entry, path) in cluster.sections.items():
        class_role = cluster.class_role(role)
        if class_role not in layout.sections:
            yield invalid(f"the class defines no worker class {class_role.name!r}", *path, "class")
            continue
        definition = layout.sections[class_role].spec
        defined = health_check_of(entry) or health_check_of(definition)
        if dig(entry, "healthCheck", "enabled") is True and not defined:
            detail = "neither the topology nor the class defines a health check"
            yield forbidden(detail, *path, "healthCheck", "enabled")
        if health_check_of(entry) and "infrastructure" not in layout.references[class_role]:
            yield forbidden("the class has no machineInfrastructure", *path, "healthCheck")
        annotations = annotations_of(definition) | annotations_of(entry)
        autoscaled = names.AUTOSCALER_MIN in annotations or names.AUTOSCALER_MAX in annotations
        if role.family == "machineDeployment" and autoscaled and entry.get("replicas") is not None:
            yield invalid("cannot be set together with autoscaler annotations", *path, "replicas")


def rebase_problems(old_class: ClassLayout, new_class: ClassLayout) -> Iterator[Problem]:
    for problem in incompatibilities(old_class, new_class):
        detail = (
            f"class {new_class.address.name} cannot replace {old_class.address.name}: {problem}"
        )
        yield Problem((*TOPOLOGY, "classRef"), detail)


def version_problems(
    cluster: Cluster, old: Cluster, layout: ClassLayout, observed: State
) -> Iterator[Problem]:
    new_version, old_version = parse_version(cluster.version), parse_version(old.version)
    unchecked = names.SKIP_VERSION_CHECK in annotations_of(cluster.body)
    if unchecked or cluster.version == old.version or not (new_version and old_version):
        return
    step = f"from {old.version} to {cluster.version}"
    chained = listed_versions(layout.spec) or plan_extension(layout.spec)
    if new_version < old_version:
        yield invalid(f"version cannot be decreased {step}", *_VERSION)
    elif new_version[:2] > (old_version.major, old_version.minor + 1) and not chained:
        yield invalid(f"version cannot be increased {step}: that skips a minor version", *_VERSION)
    elif behind := list(_unfinished(observed, old.version)):
        detail = f"version cannot be changed until {', '.join(behind)} has reached {old.version}"
        yield invalid(detail, *_VERSION)


def _unfinished(observed: State, version: str) -> Iterator[str]:
    for role, parts in observed.items():
        if role.family == "cluster" or "main" not in parts:
            continue
        if kubernetes_version(parts["main"]) != version or _is_behind(parts["main"], version):
            yield str(role)


def _is_behind(group: Object, version: str) -> bool:
    """Tell whether a control plane has no machine yet, or its oldest runs an earlier version."""
    running, wanted = parse_version(text(group, "status", "version")), parse_version(version)
    if running and wanted:
        return running < wanted
    return group["kind"] == names.KCP and bool(dig(group, "status", "observedGeneration"))
