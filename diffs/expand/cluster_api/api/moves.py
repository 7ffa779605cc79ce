"""Lists the fields that were renamed, retyped or dropped between v1beta1 and v1beta2."""

from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from diffs.expand.cluster_api.api.durations import to_duration, to_seconds
from diffs.expand.cluster_api.api.fields import Keys, keys, text
from diffs.expand.cluster_api.api.names import BOOTSTRAP, CONTROL_PLANE, CORE, INFRASTRUCTURE
from diffs.model.resource import group_of
from diffs.model.values import Json, as_list, as_map


class Codec(NamedTuple):
    up: Callable[[Json], Json]
    down: Callable[[Json], Json]


class Move(NamedTuple):
    """Maps the v1beta1 path `old` to the v1beta2 path `new`, which is empty for a dropped field.

    Both paths are relative to `scope`, in which `*` stands for every item of a list.
    """

    scope: Keys
    old: Keys
    new: Keys
    codec: Codec | None


def _for_maps(convert: Callable[[dict[str, Json]], Json]) -> Callable[[Json], Json]:
    return lambda value: convert(value) if isinstance(value, dict) else value


def _for_lists(convert: Callable[[list[dict[str, Json]]], Json]) -> Callable[[Json], Json]:
    return lambda value: convert(list(map(as_map, value))) if as_list(value) else value


def _reference_up(reference: dict[str, Json]) -> Json:
    group = reference.get("apiGroup") or group_of(text(reference, "apiVersion"))
    return {"apiGroup": group, "kind": reference.get("kind"), "name": reference.get("name")}


def _reference_down(reference: dict[str, Json]) -> Json:
    # A v1beta2 reference does not record a version, and none of our comparisons reads it.
    rest = {key: value for key, value in reference.items() if key != "apiGroup"}
    return {"apiVersion": f"{reference.get('apiGroup')}/v1beta1"} | rest


def _template_reference(reference: dict[str, Json]) -> Json:
    return {key: reference[key] for key in ("apiVersion", "kind", "name") if key in reference}


_SECONDS = Codec(to_seconds, to_duration)
_REFERENCE = Codec(_for_maps(_reference_up), _for_maps(_reference_down))
_TEMPLATE = Codec(_for_maps(_template_reference), _for_maps(dict))
_ARGUMENTS = Codec(
    _for_maps(lambda old: [{"name": name, "value": old[name]} for name in sorted(old)]),
    _for_lists(lambda new: {text(item, "name"): item.get("value", "") for item in new}),
)
_FAILURE_DOMAINS = Codec(
    _for_maps(lambda old: [as_map(old[name]) | {"name": name} for name in sorted(old)]),
    _for_lists(
        lambda new: {text(item, "name"): {k: item[k] for k in item if k != "name"} for item in new}
    ),
)


def _move(old: str, new: str, codec: Codec | None = None) -> Move:
    return Move((), keys(old), keys(new), codec)


def _within(scope: str, *moves: Move) -> list[Move]:
    return [move._replace(scope=keys(scope) + move.scope) for move in moves]


def _timeouts(new_parent: str) -> list[Move]:
    names = ("nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout")
    return [_move(name, f"{new_parent}.{name}Seconds", _SECONDS) for name in names]


def _health_check(old: str = "", new: str = "") -> list[Move]:
    timeout = _move("timeout", "timeoutSeconds", _SECONDS)
    triggers = f"{new}remediation.triggerIf"
    return [
        *_within(f"{old}unhealthyConditions.*", timeout),
        *_within(f"{old}unhealthyMachineConditions.*", timeout),
        _move(f"{old}unhealthyConditions", f"{new}checks.unhealthyNodeConditions"),
        _move(f"{old}unhealthyMachineConditions", f"{new}checks.unhealthyMachineConditions"),
        _move(f"{old}nodeStartupTimeout", f"{new}checks.nodeStartupTimeoutSeconds", _SECONDS),
        _move(f"{old}maxUnhealthy", f"{triggers}.unhealthyLessThanOrEqualTo"),
        _move(f"{old}unhealthyRange", f"{triggers}.unhealthyInRange"),
        _move(f"{old}remediationTemplate", f"{new}remediation.templateRef", _TEMPLATE),
    ]


def _strategy(remediation: str) -> list[Move]:
    return [
        _move("strategy.rollingUpdate.deletePolicy", "deletion.order"),
        _move("strategy.remediation.maxInFlight", f"{remediation}.maxInFlight"),
        _move("strategy", "rollout.strategy"),
    ]


# The fields of a control plane or worker group that a ClusterClass and a topology both have.
_GROUP = [
    *_timeouts("deletion"),
    *_health_check("machineHealthCheck.", "healthCheck."),
    *_strategy("healthCheck.remediation"),
    _move("machineHealthCheck.enable", "healthCheck.enabled"),
    _move("namingStrategy", "naming"),
]
_WORKER_CLASS = [
    *_GROUP,
    _move("template.metadata", "metadata"),
    _move("template.bootstrap.ref", "bootstrap.templateRef", _TEMPLATE),
    _move("template.infrastructure.ref", "infrastructure.templateRef", _TEMPLATE),
]
_CLUSTER_CLASS = [
    _move("infrastructure.ref", "infrastructure.templateRef", _TEMPLATE),
    _move("infrastructureNamingStrategy", "infrastructure.naming"),
    *_within("controlPlane", *_GROUP, _move("ref", "templateRef", _TEMPLATE)),
    *_within("controlPlane.machineInfrastructure", _move("ref", "templateRef", _TEMPLATE)),
    *_within("workers.machineDeployments.*", *_WORKER_CLASS),
    *_within("workers.machinePools.*", *_WORKER_CLASS),
    *_within("variables.*", _move("metadata", "deprecatedV1Beta1Metadata")),
    *_within(
        "patches.*.external",
        _move("generateExtension", "generatePatchesExtension"),
        _move("validateExtension", "validateTopologyExtension"),
    ),
]
_CLUSTER = [
    _move("infrastructureRef", "infrastructureRef", _REFERENCE),
    _move("controlPlaneRef", "controlPlaneRef", _REFERENCE),
    _move("topology.class", "topology.classRef.name"),
    _move("topology.classNamespace", "topology.classRef.namespace"),
    _move("topology.rolloutAfter", ""),
    *_within("topology.variables.*", _move("definitionFrom", "")),
    *_within("topology.controlPlane", *_GROUP),
    *_within("topology.workers.machineDeployments.*", *_GROUP),
    *_within("topology.workers.machinePools.*", *_GROUP),
]
_WORKERS = [
    *_strategy("remediation"),
    *_within(
        "template.spec",
        *_timeouts("deletion"),
        _move("infrastructureRef", "infrastructureRef", _REFERENCE),
        _move("bootstrap.configRef", "bootstrap.configRef", _REFERENCE),
    ),
    _move("minReadySeconds", "template.spec.minReadySeconds"),
    _move("rolloutAfter", "rollout.after"),
    _move("machineNamingStrategy", "machineNaming"),
    _move("revisionHistoryLimit", ""),
    _move("progressDeadlineSeconds", ""),
]

ARGUMENT_LISTS: Final = (
    "clusterConfiguration.apiServer.extraArgs",
    "clusterConfiguration.controllerManager.extraArgs",
    "clusterConfiguration.scheduler.extraArgs",
    "clusterConfiguration.etcd.local.extraArgs",
    "initConfiguration.nodeRegistration.kubeletExtraArgs",
    "joinConfiguration.nodeRegistration.kubeletExtraArgs",
)
HEALTH_TIMEOUT: Final = "timeouts.controlPlaneComponentHealthCheckSeconds"
_KUBEADM = [
    *(_move(path, path, _ARGUMENTS) for path in ARGUMENT_LISTS),
    *_within("initConfiguration.bootstrapTokens.*", _move("ttl", "ttlSeconds", _SECONDS)),
    _move(
        "clusterConfiguration.apiServer.timeoutForControlPlane",
        f"initConfiguration.{HEALTH_TIMEOUT}",
        _SECONDS,
    ),
    _move(
        "joinConfiguration.discovery.timeout",
        "joinConfiguration.timeouts.tlsBootstrapSeconds",
        _SECONDS,
    ),
    *(
        _move(f"{section}Configuration.{name}", "")
        for section in ("cluster", "init", "join")
        for name in ("apiVersion", "kind")
    ),
    *(
        _move(f"clusterConfiguration.{name}", "")
        for name in ("networking", "kubernetesVersion", "clusterName")
    ),
    _move("useExperimentalRetryJoin", ""),
]
_CONTRACT = [
    *_within(
        "machineTemplate",
        *_timeouts("spec.deletion"),
        _move("infrastructureRef", "spec.infrastructureRef", _REFERENCE),
        _move("readinessGates", "spec.readinessGates"),
        _move("taints", "spec.taints"),
    ),
    _move("rolloutAfter", "rollout.after"),
]
# These moves apply to any provider's control plane, according to its contract version.
CONTROL_PLANE_CONTRACT: Final = _within("spec", *_CONTRACT)
_KUBEADM_CONTROL_PLANE = [
    *_within("kubeadmConfigSpec", *_KUBEADM),
    *_CONTRACT,
    *_within(
        "remediationStrategy",
        _move("retryPeriod", "retryPeriodSeconds", _SECONDS),
        _move("minHealthyPeriod", "minHealthyPeriodSeconds", _SECONDS),
    ),
    _move("remediationStrategy", "remediation"),
    _move("rolloutBefore", "rollout.before"),
    _move("rolloutStrategy", "rollout.strategy"),
    _move("machineNamingStrategy", "machineNaming"),
]


def _with_template(
    group: str, kind: str, moves: Iterable[Move]
) -> dict[tuple[str, str], list[Move]]:
    return {
        (group, kind): _within("spec", *moves),
        (group, f"{kind}Template"): _within("spec.template.spec", *moves),
    }


_DEV_DOMAINS = "backend.docker.failureDomains"
# Every kind that can be converted. Moves run in order to v1beta2, and in reverse to v1beta1.
MOVES: Final[dict[tuple[str, str], list[Move]]] = {
    (CORE, "Cluster"): _within("spec", *_CLUSTER),
    (CORE, "ClusterClass"): _within("spec", *_CLUSTER_CLASS),
    (CORE, "MachineDeployment"): _within("spec", *_WORKERS),
    (CORE, "MachinePool"): _within("spec", *_WORKERS),
    (CORE, "MachineHealthCheck"): _within("spec", *_health_check()),
    **_with_template(BOOTSTRAP, "KubeadmConfig", _KUBEADM),
    **_with_template(CONTROL_PLANE, "KubeadmControlPlane", _KUBEADM_CONTROL_PLANE),
    **_with_template(
        INFRASTRUCTURE,
        "DockerCluster",
        [_move("failureDomains", "failureDomains", _FAILURE_DOMAINS)],
    ),
    **_with_template(
        INFRASTRUCTURE, "DevCluster", [_move(_DEV_DOMAINS, _DEV_DOMAINS, _FAILURE_DOMAINS)]
    ),
    **_with_template(INFRASTRUCTURE, "DockerMachine", []),
    **_with_template(INFRASTRUCTURE, "DockerMachinePool", []),
    **_with_template(INFRASTRUCTURE, "DevMachine", []),
    **_with_template(INFRASTRUCTURE, "DevMachinePool", []),
}
