"""Validates a ClusterClass as its webhook does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from diffs.expand.cluster_api.api.fields import maps, text
from diffs.expand.cluster_api.api.semver import parse_version
from diffs.expand.cluster_api.topology.blueprint import ClusterClass
from diffs.expand.cluster_api.topology.desired import health_check_of
from diffs.expand.cluster_api.topology.inputs import (
    WORKER_FAMILIES,
    Cluster,
    ReconcileError,
    named,
)
from diffs.expand.cluster_api.topology.naming import templated_name
from diffs.expand.cluster_api.topology.upgrade import listed_versions
from diffs.expand.cluster_api.topology.variables import schema_of
from diffs.expand.cluster_api.webhooks.cluster import class_fit_problems
from diffs.expand.cluster_api.webhooks.compatibility import incompatibilities
from diffs.expand.cluster_api.webhooks.patches import patch_problems
from diffs.expand.cluster_api.webhooks.settings import section_problems
from diffs.expand.cluster_api.webhooks.variable_schema import schema_problems
from diffs.merge.names import dns_subdomain
from diffs.merge.openapi import ValidationBudget
from diffs.merge.problem import Problem, duplicate, forbidden, invalid, required
from diffs.model.values import RANDOM_SUFFIX


def class_problems(
    new: ClusterClass, old: ClusterClass | None, users: Iterable[Cluster]
) -> Iterator[Problem]:
    """Yield a class's problems. `users` are the stored Clusters, as classes are applied first."""
    yield from _section_problems(new)
    yield from _duplicates(new)
    yield from _variable_problems(new)
    yield from _version_problems(new)
    yield from patch_problems(new)
    if old is None:
        return
    yield from incompatibilities(old, new)
    for cluster in users:
        for problem in class_fit_problems(cluster, new):
            if problem not in class_fit_problems(cluster, old):
                where = f"{cluster.namespace}/{cluster.name}"
                detail = f"Cluster {where}, as it is stored, would no longer fit ({problem})"
                yield forbidden(f"{detail}; apply the Cluster's change first", "spec")


def _section_problems(layout: ClusterClass) -> Iterator[Problem]:
    for role, (section, path) in layout.sections.items():
        yield from section_problems(section, path)
        for reference in layout.references[role].values():
            kind = reference.address.kind
            if not (reference.address.name and reference.api_version and kind):
                yield required(*reference.path, detail="apiVersion, kind and name")
            elif not kind.endswith("Template") or kind == "Template":
                yield invalid("the kind must end in Template", *reference.path, "kind")
        if health_check_of(section) and "infrastructure" not in layout.references[role]:
            yield forbidden("needs machineInfrastructure", *path, "healthCheck")
        if template := text(section, "naming", "template"):
            sample = role._replace(name=None if role.name is None else "workers")
            try:
                if dns_subdomain(templated_name(template, "cluster", sample, RANDOM_SUFFIX)):
                    yield invalid("the names would not be valid", *path, "naming", "template")
            except ReconcileError as error:
                yield invalid(str(error), *path, "naming", "template")


def _duplicates(layout: ClusterClass) -> Iterator[Problem]:
    lists = [(("variables",), "name"), (("patches",), "name")]
    for path, key in (*lists, *((("workers", f"{f}s"), "class") for f in WORKER_FAMILIES)):
        uses = Counter(text(item, key) for item in maps(layout.spec, *path))
        yield from (duplicate(name, "spec", *path) for name in uses if uses[name] > 1)


def _variable_problems(layout: ClusterClass) -> Iterator[Problem]:
    budget = ValidationBudget()
    for name, definition in layout.variables.definitions.items():
        path = ("spec", "variables", named(name))
        if not name or name == "builtin" or "." in name:
            yield invalid('a name cannot be empty, be "builtin" or hold a dot', *path, "name")
        where = (*path, "schema", "openAPIV3Schema")
        yield from schema_problems(schema_of(definition), where, budget)


def _version_problems(layout: ClusterClass) -> Iterator[Problem]:
    listed = listed_versions(layout.spec)
    versions = [version for version in map(parse_version, listed) if version]
    if len(versions) < len(listed) or any(
        later < earlier or later.minor > earlier.minor + 1 for earlier, later in pairwise(versions)
    ):
        detail = "must be semantic versions, in ascending order, with no minor version left out"
        yield invalid(detail, "spec", "kubernetesVersions")
