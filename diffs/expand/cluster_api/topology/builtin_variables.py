"""Builds the data that a patch reads: variables, a group's overrides, and `builtin`."""

from collections.abc import Mapping

from diffs.expand.cluster_api.api.fields import annotations_of, labels_of, without_empties
from diffs.expand.cluster_api.api.names import CLUSTER_NAME, CONVERSION_DATA, OWNED
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.inputs import Part, Role, values_by_name
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import Json, Object, dig


def visible_annotations(body: Json) -> Object:
    hidden = (LAST_APPLIED, CONVERSION_DATA)
    return {key: value for key, value in annotations_of(body).items() if key not in hidden}


def template_data(
    blueprint: Blueprint, role: Role, version: str, names: Mapping[Part, str], main: Object
) -> Object:
    """Build the data for one role's patches. `main` is the role's object before patching."""
    cluster = blueprint.cluster
    entry = cluster.sections[role].spec
    values = {
        **values_by_name(cluster.topology.get("variables")),
        **values_by_name(dig(entry, "variables", "overrides")),
    }
    builtin = {"cluster": _cluster(blueprint)}
    if role.family != "cluster":
        builtin[role.family] = {
            "name": names["main"],
            "version": version,
            "replicas": entry.get("replicas"),
            "metadata": {"labels": labels_of(main), "annotations": visible_annotations(main)},
        } | _references(role, entry, names)
    inline = blueprint.cluster_class.variables.definitions
    defined = {name: value for name, value in values.items() if name in inline}
    return defined | {"builtin": without_empties(builtin)}


def _references(role: Role, entry: Object, names: Mapping[Part, str]) -> Object:
    infrastructure = {"infrastructureRef": {"name": names.get("infrastructure")}}
    if role.name is None:
        return {"machineTemplate": infrastructure}
    return infrastructure | {
        "topologyName": role.name,
        "class": entry.get("class"),
        "bootstrap": {"configRef": {"name": names["bootstrap"]}},
    }


def _cluster(blueprint: Blueprint) -> Object:
    cluster, class_address = blueprint.cluster, blueprint.cluster_class.address
    network = dig(cluster.body, "spec", "clusterNetwork")
    # The first reconcile adds these two labels, so patches see them in the converged state.
    labels = labels_of(cluster.body) | {CLUSTER_NAME: cluster.name, OWNED: ""}
    return {
        "name": cluster.name,
        "namespace": cluster.namespace,
        "uid": blueprint.uid,
        "metadata": {"labels": labels, "annotations": visible_annotations(cluster.body)},
        "topology": {
            "version": cluster.version,
            "class": class_address.name,
            "classNamespace": class_address.namespace,
            "classRef": {"name": class_address.name, "namespace": class_address.namespace},
        },
        "network": {
            "serviceDomain": dig(network, "serviceDomain"),
            "services": dig(network, "services", "cidrBlocks"),
            "pods": dig(network, "pods", "cidrBlocks"),
        },
    }
