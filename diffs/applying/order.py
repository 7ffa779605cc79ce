"""The order of writes: what is needed comes before what needs it. Deletions go the other way."""

from typing import Final

from diffs.model.resource import Address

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


def stage_of(address: Address) -> int:
    if address.group.endswith("cluster.x-k8s.io") and address.kind.endswith("Template"):
        return _STAGE_OF[_TEMPLATE]
    return _STAGE_OF.get(f"{address.kind}.{address.group}".rstrip("."), _STAGE_OF[_OTHER])
