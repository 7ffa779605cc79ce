"""Defines partial CRDs for Cluster API's kinds, for plans that lack the real CRDs.

The schemas say how lists merge, and give types for the kubeadm configuration, where patches write
most. They accept any other field, so that a newer release's objects are not rejected.
"""

from functools import cache

from diffs.expand.cluster_api.api.moves import MOVES
from diffs.expand.cluster_api.api.names import KCP, V1BETA1, V1BETA2
from diffs.expand.cluster_api.api.structs import STRUCTS, TEMPLATE_STRUCTS
from diffs.model.values import Object, clone

_LIST_KEYS = {
    "availabilityGates": ("conditionType",),
    "readinessGates": ("conditionType",),
    "extraArgs": ("name", "value"),
    "kubeletExtraArgs": ("name", "value"),
    "overrides": ("name",),
}
_LIST_KEYS_BY_KIND = {
    "Cluster": dict.fromkeys(("variables", "machineDeployments", "machinePools"), ("name",)),
    "ClusterClass": dict.fromkeys(("machineDeployments", "machinePools"), ("class",)),
    "DevCluster": {"failureDomains": ("name",)},
    "DockerCluster": {"failureDomains": ("name",)},
}
_TEXT = {"type": "string", "minLength": 1}
_INTEGER = {"type": "integer"}
_BOOLEAN = {"type": "boolean"}


def list_keys(kind: str, field: str) -> tuple[str, ...] | None:
    """Return the merge keys of a list field, or None if the list is atomic."""
    special = _LIST_KEYS_BY_KIND.get(kind.removesuffix("Template"), {})
    return special.get(field) or _LIST_KEYS.get(field)


def is_atomic(field: str, version: str) -> bool:
    references = ("ref", "configRef", "controlPlaneRef", "infrastructureRef", "remediationTemplate")
    return field == "selector" or (version == V1BETA1 and field in references)


@cache
def outline_definitions() -> list[Object]:
    return [_definition(group, kind) for group, kind in MOVES]


def _definition(group: str, kind: str) -> Object:
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    versions: list[Object] = [
        {
            "name": version,
            "served": True,
            "storage": version == V1BETA2,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": _open(spec=_spec(kind, version))},
        }
        for version in (V1BETA1, V1BETA2)
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    }


def _open(*required: str, **properties: Object) -> Object:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    extras = {"properties": properties, "required": list(required)}
    return schema | {key: value for key, value in extras.items() if value}


def _keyed(names: tuple[str, ...], **properties: Object) -> Object:
    item = _open(*names, **({name: {"type": "string"} for name in names} | properties))
    return {
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": list(names),
    }


def _spec(kind: str, version: str) -> Object:
    if kind.endswith("Template"):
        inner = _spec(kind.removesuffix("Template"), version)
        return _with_structs(_open(template=_open(spec=inner)), TEMPLATE_STRUCTS, version)
    return _with_structs(clone(_typed_fields(kind, version)), STRUCTS.get(kind, ""), version)


def _with_structs(schema: Object, paths: str, version: str) -> Object:
    for path in paths.split():
        node = schema
        for key in path.split("."):
            if key == "*":
                node = node["items"]
            else:
                atomic = {"x-kubernetes-map-type": "atomic"} if is_atomic(key, version) else {}
                node = node.setdefault("properties", {}).setdefault(key, _open() | atomic)
    return schema


def _typed_fields(kind: str, version: str) -> Object:
    gates = _keyed(("conditionType",))
    machine = {"readinessGates": gates, "taints": _keyed(("key", "effect"))}
    selector = _open() | {"x-kubernetes-map-type": "atomic"}
    strategy = _open("type", type={"type": "string", "enum": ["RollingUpdate", "OnDelete"]})
    rollout = _open(strategy=strategy)
    if kind == "Cluster":
        values = _keyed(("name",), value={"x-kubernetes-preserve-unknown-fields": True})
        group = machine | {"variables": _open(overrides=values), "replicas": _INTEGER}
        entries = _keyed(("name",), rollout=rollout, **group)
        workers = _open(machineDeployments=entries, machinePools=entries)
        topology = _open(
            version=_TEXT, variables=values, controlPlane=_open(**group), workers=workers
        )
        return _open(topology=topology, availabilityGates=gates)
    if kind == "ClusterClass":
        classes = _keyed(("class",), rollout=rollout, **machine)
        workers = _open(machineDeployments=classes, machinePools=classes)
        return _open(controlPlane=_open(**machine), workers=workers, availabilityGates=gates)
    if kind in ("MachineDeployment", "MachinePool", "MachineHealthCheck"):
        return _open(replicas=_INTEGER, selector=selector, template=_open(spec=_open(**machine)))
    if kind == KCP:
        template = _open(**machine) if version == V1BETA1 else _open(spec=_open(**machine))
        config = _kubeadm(version)
        return _open(replicas=_INTEGER, machineTemplate=template, kubeadmConfigSpec=config)
    return _kubeadm(version) if kind == "KubeadmConfig" else _test_provider(kind, version)


def _test_provider(kind: str, version: str) -> Object:
    docker = {"customImage": {"type": "string"}}
    if kind.endswith("Cluster"):
        domains = _keyed(("name",), attributes=_open()) if version == V1BETA2 else _open()
        docker = {"failureDomains": domains}
    return _open(backend=_open(docker=_open(**docker))) if kind[:3] == "Dev" else _open(**docker)


def _kubeadm(version: str) -> Object:
    strict = version == V1BETA2
    word: Object = _TEXT if strict else {"type": "string"}

    def items(item: Object) -> Object:
        return {"type": "array", "items": item} | ({"minItems": 1} if strict else {})

    def section(*required: str, words: str = "", **properties: Object) -> Object:
        schema = _open(*required, **dict.fromkeys(words.split(), word), **properties)
        if strict and not required:
            schema["minProperties"] = 1
        return schema

    arguments: Object = {"type": "object", "additionalProperties": {"type": "string"}}
    if strict:
        arguments = _keyed(("name", "value")) | {"minItems": 1}
    volumes = items(section("name", "hostPath", "mountPath", words="name hostPath mountPath"))
    component = section(extraArgs=arguments, extraVolumes=volumes)
    image = "imageRepository imageTag"
    registration = section(
        words="name criSocket imagePullPolicy",
        kubeletExtraArgs=arguments,
        ignorePreflightErrors=items(word),
    )
    phase = section(nodeRegistration=registration, skipPhases=items(word))
    file = section("path", words="path owner permissions encoding content", append=_BOOLEAN)
    return _open(
        clusterConfiguration=section(
            words="imageRepository controlPlaneEndpoint certificatesDir",
            apiServer=section(certSANs=items(word), extraArgs=arguments, extraVolumes=volumes),
            controllerManager=component,
            scheduler=component,
            dns=section(words=image),
            etcd=section(local=section(words=f"{image} dataDir", extraArgs=arguments)),
            featureGates={"type": "object", "additionalProperties": _BOOLEAN},
        ),
        initConfiguration=phase,
        joinConfiguration=phase,
        files=items(file),
        users=items(section("name", words="name sudo shell groups passwd")),
        bootCommands=items(word),
        preKubeadmCommands=items(word),
        postKubeadmCommands=items(word),
        format=word,
        verbosity=_INTEGER,
    )
