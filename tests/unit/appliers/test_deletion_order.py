"""The order in which an apply deletes."""

import random

from diffs.applying.order import deletion_levels
from diffs.model.resource import Resource
from tests.support.objects import named

IN_ORDER = [
    "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration",
    "helm.toolkit.fluxcd.io/v2 HelmRelease",
    "cluster.x-k8s.io/v1beta2 Cluster",
    "cluster.x-k8s.io/v1beta2 MachineDeployment",
    "controlplane.cluster.x-k8s.io/v1beta2 KubeadmControlPlane",
    "infrastructure.cluster.x-k8s.io/v1beta2 AWSCluster",
    "infrastructure.cluster.x-k8s.io/v1beta2 AWSClusterRoleIdentity",
    "cluster.x-k8s.io/v1beta2 ClusterClass",
    "infrastructure.cluster.x-k8s.io/v1beta2 AWSMachineTemplate",
    "apps/v1 Deployment",
    "apiextensions.crossplane.io/v1 Composition",
    "pkg.crossplane.io/v1 Provider",
    "v1 Secret",
    "apiextensions.k8s.io/v1 CustomResourceDefinition",
    "v1 Namespace",
]


def owned(kind, uid, *owners):
    body = named(*kind.split(), uid)
    body["metadata"] |= {"uid": uid, "ownerReferences": [{"uid": owner} for owner in owners]}
    return Resource(body)


def test_each_kind_goes_before_what_its_finalizers_need():
    kinds = random.Random(1).sample(IN_ORDER, len(IN_ORDER))
    levels = deletion_levels([owned(kind, "a") for kind in kinds])
    assert len(set(levels)) == len(kinds)
    assert [kind for _, kind in sorted(zip(levels, kinds, strict=True))] == IN_ORDER


def test_an_owner_goes_first_whatever_its_kind_and_a_cycle_ends():
    widget = "example.com/v1 Widget"
    grandchild, child, root, *_ = deletion_levels(
        [
            owned(widget, "c", "b"),
            owned(widget, "b", "a", "absent"),
            owned("v1 Secret", "a"),
            owned(widget, "x", "y"),
            owned(widget, "y", "x"),
        ]
    )
    assert root < child < grandchild
