"""Reads a Cluster, its ClusterClass and their templates the same way in either API version."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Literal, NamedTuple, TypeAlias

from diffs.expand.cluster_api.api.conversion import path_in, to_hub
from diffs.expand.cluster_api.api.fields import Keys, annotations_of, maps, name_of, text
from diffs.expand.cluster_api.api.names import CORE, DEPLOYMENT_NAME, PAUSED, POOL_NAME
from diffs.expand.cluster_api.api.semver import with_v
from diffs.model.paths import Key, Path, get_at, locate
from diffs.model.provenance import Cause
from diffs.model.resource import Address, Resource, group_of
from diffs.model.values import Json, Object, as_map, dig

# The values are also the keys under `builtin`.
Family: TypeAlias = Literal["cluster", "controlPlane", "machineDeployment", "machinePool"]
Part: TypeAlias = Literal["infrastructure", "bootstrap", "main", "healthCheck"]

WORKER_FAMILIES: Final[tuple[Family, ...]] = ("machineDeployment", "machinePool")
WORKER_KINDS: Final = {"machineDeployment": "MachineDeployment", "machinePool": "MachinePool"}
ROLE_LABELS: Final = {"machineDeployment": DEPLOYMENT_NAME, "machinePool": POOL_NAME}
TOPOLOGY: Final = ("spec", "topology")
MACHINE_REFERENCES: Final[dict[Part, Keys]] = {
    "infrastructure": ("spec", "template", "spec", "infrastructureRef"),
    "bootstrap": ("spec", "template", "spec", "bootstrap", "configRef"),
}
_TEMPLATE_REFERENCES: Final[dict[Family, dict[Part, Keys]]] = {
    "cluster": {"main": ("templateRef",)},
    "controlPlane": {
        "infrastructure": ("machineInfrastructure", "templateRef"),
        "main": ("templateRef",),
    },
    **{
        family: {part: (part, "templateRef") for part in ("infrastructure", "bootstrap")}
        for family in WORKER_FAMILIES
    },
}


class Role(NamedTuple):
    """The purpose of some generated objects: infrastructure, control plane or a named worker."""

    family: Family
    name: str | None = None

    def __str__(self) -> str:
        if self.name is not None:
            return f"{WORKER_KINDS[self.family]} {self.name}"
        return (
            "the control plane" if self.family == "controlPlane" else "the infrastructure cluster"
        )


INFRASTRUCTURE_ROLE: Final = Role("cluster")
CONTROL_PLANE_ROLE: Final = Role("controlPlane")
# Stored objects are paired with desired ones by role and part, never by name.
State: TypeAlias = dict[Role, dict[Part, Object]]


class ReconcileError(Exception):
    """The topology controller would fail, or we cannot tell what it would do."""

    def __init__(self, code: str, message: str, where: Cause | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.where = where


class Section(NamedTuple):
    """The part of a topology or a class that describes one role, and the path of that part."""

    spec: Object
    path: Path


def named(name: Json, field: str = "name") -> Key:
    return Key(((field, name),))


def is_class(address: Address) -> bool:
    return (address.group, address.kind) == (CORE, "ClusterClass")


def is_cluster(address: Address) -> bool:
    return (address.group, address.kind) == (CORE, "Cluster")


def is_paused(body: Object) -> bool:
    return dig(body, "spec", "paused") is True or PAUSED in annotations_of(body)


class Input:
    """An object converted to v1beta2, with the manifest whose lines explain its fields."""

    def __init__(self, body: Object, source: Resource) -> None:
        self.body = body
        self.source = source
        self.address = source.address

    def is_written(self, path: Path) -> bool:
        own_path = path_in(self.source.body, path)
        return len(locate(self.source.body, own_path)) == len(own_path)

    def cause(
        self,
        path: Path,
        patch: str | None = None,
        variable: str | None = None,
        source: str | None = None,
        line: int | None = None,
    ) -> Cause:
        """Find where a field is written. `line` is the index of a line of the field's text."""
        found = locate(self.source.body, path_in(self.source.body, path))
        places = self.source.explain(found if line is None else (*found, line))
        place = places[0] if places else Cause()
        return replace(place, patch=patch, variable=variable, source=source)


class Cluster(Input):
    def __init__(self, body: Object, source: Resource) -> None:
        super().__init__(to_hub(body), source)
        self.name = name_of(body)
        self.namespace = self.address.namespace
        self.topology = as_map(dig(self.body, *TOPOLOGY))
        self.version = with_v(text(self.topology, "version"))
        self.class_address = class_address(self.body)

    @cached_property
    def sections(self) -> dict[Role, Section]:
        """Map every role to its section, in the order in which the controller writes the roles."""
        control_plane = as_map(self.topology.get("controlPlane"))
        sections = {
            INFRASTRUCTURE_ROLE: Section({}, TOPOLOGY),
            CONTROL_PLANE_ROLE: Section(control_plane, (*TOPOLOGY, "controlPlane")),
        }
        for family in WORKER_FAMILIES:
            for entry in maps(self.topology, "workers", f"{family}s"):
                name = text(entry, "name")
                path = (*TOPOLOGY, "workers", f"{family}s", named(name))
                sections[Role(family, name)] = Section(entry, path)
        return sections

    def class_role(self, role: Role) -> Role:
        """Translate a role to the class's terms: the worker class in place of the group's name."""
        return (
            role
            if role.name is None
            else Role(role.family, text(self.sections[role].spec, "class"))
        )


def class_address(cluster: Object) -> Address | None:
    """Return the address of a Cluster's ClusterClass, or None if the Cluster has no topology."""
    topology = dig(cluster, *TOPOLOGY)
    if not topology:
        return None
    name = text(topology, "classRef", "name") or text(topology, "class")
    namespace = text(topology, "classRef", "namespace") or text(topology, "classNamespace")
    return Address(CORE, "ClusterClass", namespace or text(cluster, "metadata", "namespace"), name)


class TemplateReference(NamedTuple):
    address: Address
    api_version: str
    path: Path


class ClassLayout(Input):
    """The roles that a ClusterClass defines, and each role's template references."""

    def __init__(self, body: Object, source: Resource) -> None:
        super().__init__(to_hub(body), source)
        self.spec = as_map(self.body.get("spec"))
        self.sections = {
            role: Section(as_map(self.spec.get(key)), ("spec", key))
            for role, key in (
                (INFRASTRUCTURE_ROLE, "infrastructure"),
                (CONTROL_PLANE_ROLE, "controlPlane"),
            )
        }
        for family in WORKER_FAMILIES:
            for entry in maps(self.spec, "workers", f"{family}s"):
                name = text(entry, "class")
                path = ("spec", "workers", f"{family}s", named(name, "class"))
                self.sections[Role(family, name)] = Section(entry, path)
        self.references = {role: dict(self._references(role)) for role in self.sections}
        self.template_addresses = {
            reference.address for parts in self.references.values() for reference in parts.values()
        }

    def _references(self, role: Role) -> Iterator[tuple[Part, TemplateReference]]:
        section = self.sections[role]
        for part, path in _TEMPLATE_REFERENCES[role.family].items():
            reference = dig(section.spec, *path)
            if reference or path[0] != "machineInfrastructure":
                api_version = text(reference, "apiVersion")
                kind, name = text(reference, "kind"), text(reference, "name")
                address = Address(group_of(api_version), kind, self.address.namespace, name)
                yield part, TemplateReference(address, api_version, (*section.path, *path))


@dataclass(frozen=True, slots=True)
class ClassTemplate:
    """A template as the controller reads it: defaulted, in the API version that its class names."""

    body: Object
    source: Resource

    def cause(self, path: Path) -> Cause:
        version = self.body["apiVersion"].rpartition("/")[2]
        own_path = locate(self.source.body, path_in(self.source.body, path, version))
        places = self.source.explain(own_path)
        return replace(
            places[0] if places else Cause(), source=f"{self.source.kind} {self.source.name}"
        )


def values_by_name(variables: Json) -> Mapping[str, Json]:
    return {text(item, "name"): item.get("value") for item in maps(variables)}


def differs(before: Json, after: Json, path: Path) -> bool:
    left, right = get_at(before, path), get_at(after, path)
    return bool(left != right or isinstance(left, bool) != isinstance(right, bool))
