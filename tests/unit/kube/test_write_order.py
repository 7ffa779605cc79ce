from itertools import pairwise

import pytest

from diffs.applying.order import stage_of
from diffs.model.resource import Address


@pytest.mark.parametrize(
    "kinds",
    [
        "Namespace CustomResourceDefinition.apiextensions.k8s.io Secret Deployment.apps"
        " Widget.example.com ValidatingWebhookConfiguration.admissionregistration.k8s.io",
        "Role.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io Pod",
        "DevMachineTemplate.infrastructure.cluster.x-k8s.io ClusterClass.cluster.x-k8s.io"
        " Cluster.cluster.x-k8s.io",
        "Function.pkg.crossplane.io CompositeResourceDefinition.apiextensions.crossplane.io"
        " Composition.apiextensions.crossplane.io XStore.example.com",
    ],
)
def test_what_is_needed_comes_first(kinds):
    pairs = (name.partition(".") for name in kinds.split())
    stages = [stage_of(Address(group, kind, None, "x")) for kind, _, group in pairs]
    assert all(first < second for first, second in pairwise(stages))
