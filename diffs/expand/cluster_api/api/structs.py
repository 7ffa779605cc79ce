"""Lists the nested structs of Cluster API's kinds, in both versions, outside atomic lists.

Server-side apply removes a declared struct with its last owned field, unlike free-form data. Each
entry is a path below `spec`, and declares its parents too; `*` stands for a list item.
"""

from typing import Final


def _under(parent: str, children: str) -> str:
    return " ".join(f"{parent}.{child}" for child in children.split())


_METADATA = "metadata.labels metadata.annotations"
_STRATEGY = "rollout.strategy.rollingUpdate strategy.rollingUpdate strategy.remediation"
_CHECKS = "checks remediation.triggerIf remediation.templateRef"
_GROUP = (
    f"{_METADATA} {_STRATEGY} deletion naming namingStrategy "
    f"{_under('healthCheck', _CHECKS)} machineHealthCheck.remediationTemplate"
)
_WORKER_CLASS = (
    f"{_GROUP} bootstrap.templateRef infrastructure.templateRef "
    f"{_under('template', f'{_METADATA} bootstrap.ref infrastructure.ref')}"
)
_WORKERS = (
    f"{_STRATEGY} deletion remediation machineNaming machineNamingStrategy "
    f"{_under('template', f'{_METADATA} spec.bootstrap.configRef spec.infrastructureRef')} "
    "template.spec.deletion"
)
_PHASE = "nodeRegistration patches timeouts"
_DISCOVERY = (
    "bootstrapToken file.kubeConfig.cluster file.kubeConfig.user.exec "
    "file.kubeConfig.user.authProvider.config"
)
_KUBEADM = (
    "diskSetup ntp ignition.containerLinuxConfig "
    "clusterConfiguration.etcd.external clusterConfiguration.networking "
    f"{_under('initConfiguration', f'{_PHASE} localAPIEndpoint')} "
    f"{_under('joinConfiguration', f'{_PHASE} controlPlane.localAPIEndpoint')} "
    f"{_under('joinConfiguration.discovery', _DISCOVERY)}"
)
_BALANCER = "loadBalancer.customHAProxyConfigTemplateRef"
_IN_MEMORY = "vm.provisioning node.provisioning apiServer.provisioning etcd.provisioning"

STRUCTS: Final = {
    "Cluster": (
        "clusterNetwork.pods clusterNetwork.services controlPlaneEndpoint controlPlaneRef "
        f"infrastructureRef topology.classRef {_under('topology.controlPlane', _GROUP)} "
        f"{_under('topology.workers.machineDeployments.*', _GROUP)} "
        f"{_under('topology.workers.machinePools.*', _GROUP)}"
    ),
    "ClusterClass": (
        "infrastructure.templateRef infrastructure.ref infrastructure.naming upgrade.external "
        f"infrastructureNamingStrategy {_under('controlPlane', f'{_GROUP} templateRef ref')} "
        "controlPlane.machineInfrastructure.templateRef controlPlane.machineInfrastructure.ref "
        f"{_under('workers.machineDeployments.*', _WORKER_CLASS)} "
        f"{_under('workers.machinePools.*', _WORKER_CLASS)}"
    ),
    "MachineDeployment": _WORKERS,
    "MachinePool": _WORKERS,
    "MachineHealthCheck": f"{_CHECKS} remediationTemplate",
    "KubeadmConfig": _KUBEADM,
    "KubeadmControlPlane": (
        f"{_under('kubeadmConfigSpec', _KUBEADM)} rollout.strategy.rollingUpdate rollout.before "
        "rolloutBefore rolloutStrategy.rollingUpdate remediation remediationStrategy machineNaming "
        f"machineNamingStrategy {_under('machineTemplate', f'{_METADATA} infrastructureRef')} "
        "machineTemplate.spec.infrastructureRef machineTemplate.spec.deletion"
    ),
    "DevCluster": f"controlPlaneEndpoint backend.inMemory backend.docker.{_BALANCER}",
    "DockerCluster": f"controlPlaneEndpoint {_BALANCER}",
    "DevMachine": _under("backend.inMemory", _IN_MEMORY),
    "DockerMachinePool": "template",
}
TEMPLATE_STRUCTS: Final = _under("template", _METADATA)
