"""Order writes so that what is needed comes first, and deletions so that it goes last."""

from collections.abc import Sequence
from typing import Final

from diffs.model.resource import Address, Resource
from diffs.model.values import as_list, dig

_TEMPLATE: Final = "(templates)"
_OTHER: Final = "(others)"
_STAGES: Final = (
    "Namespace",
    "CustomResourceDefinition.apiextensions.k8s.io",
    "ResourceQuota LimitRange PriorityClass.scheduling.k8s.io RuntimeClass.node.k8s.io"
    " StorageClass.storage.k8s.io IngressClass.networking.k8s.io NetworkPolicy.networking.k8s.io",
    "ServiceAccount",
    "Role.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io",
    "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io",
    "Secret ConfigMap PersistentVolume",
    "PersistentVolumeClaim Service",
    "DeploymentRuntimeConfig.pkg.crossplane.io EnvironmentConfig.apiextensions.crossplane.io",
    "Provider.pkg.crossplane.io Function.pkg.crossplane.io Configuration.pkg.crossplane.io",
    "CompositeResourceDefinition.apiextensions.crossplane.io",
    "Composition.apiextensions.crossplane.io",
    "Deployment.apps StatefulSet.apps DaemonSet.apps",
    _TEMPLATE,
    "ClusterClass.cluster.x-k8s.io",
    "Cluster.cluster.x-k8s.io",
    _OTHER,
    # Last, or they could block the very objects that serve them.
    "APIService.apiregistration.k8s.io"
    " ValidatingAdmissionPolicy.admissionregistration.k8s.io"
    " MutatingAdmissionPolicy.admissionregistration.k8s.io",
    "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io"
    " MutatingAdmissionPolicyBinding.admissionregistration.k8s.io"
    " MutatingWebhookConfiguration.admissionregistration.k8s.io"
    " ValidatingWebhookConfiguration.admissionregistration.k8s.io",
)
_STAGE_OF: Final = {kind: stage for stage, kinds in enumerate(_STAGES) for kind in kinds.split()}
# Deletions go in the opposite order, but these steps divide "(others)" and Clusters. Each holds
# finalizers whose controllers still need the objects of the later steps.
_OWNERS: Final = frozenset(
    {"Kustomization", "HelmRelease", "ApplicationSet", "Application", "Usage", "ClusterUsage"}
)
_MACHINE_GROUPS: Final = frozenset({"MachineDeployment", "MachinePool", "MachineSet", "Machine"})
_CREDENTIALS_AND_SOURCES: Final = ("ProviderConfig", "Identity", "SecretStore", "AppProject")
Level = tuple[int, int, int]


def stage_of(address: Address) -> int:
    if address.group.endswith("cluster.x-k8s.io") and address.kind.endswith("Template"):
        return _STAGE_OF[_TEMPLATE]
    return _STAGE_OF.get(f"{address.kind}.{address.group}".rstrip("."), _STAGE_OF[_OTHER])


def deletion_levels(stored: Sequence[Resource]) -> list[Level]:
    """Give each object a level. Lower levels go first, and an owner goes before what it owns."""
    by_uid = {resource.metadata.get("uid"): resource for resource in stored}
    levels: dict[Address, Level] = {}

    def level_of(resource: Resource) -> Level:
        if resource.address not in levels:
            levels[resource.address] = own = (*_deletion_step(resource.address), 0)  # Ends a cycle.
            references = as_list(resource.metadata.get("ownerReferences"))
            owners = filter(None, (by_uid.get(dig(ref, "uid") or "") for ref in references))
            below = ((stage, step, depth + 1) for stage, step, depth in map(level_of, owners))
            levels[resource.address] = max([own, *below])
        return levels[resource.address]

    return [level_of(resource) for resource in stored]


def _deletion_step(address: Address) -> tuple[int, int]:
    stage, others = stage_of(address), _STAGE_OF[_OTHER]
    group, kind = address[:2]
    is_cluster = (group, kind) == ("cluster.x-k8s.io", "Cluster")
    if stage != others and not is_cluster:
        return -stage, 0
    steps = (
        kind in _OWNERS and group.endswith(("fluxcd.io", "argoproj.io", "crossplane.io")),
        is_cluster,
        group == "cluster.x-k8s.io" and kind in _MACHINE_GROUPS,
        group == "controlplane.cluster.x-k8s.io",
        not (kind.endswith(_CREDENTIALS_AND_SOURCES) or group == "source.toolkit.fluxcd.io"),
        True,
    )
    return -others, steps.index(True)
