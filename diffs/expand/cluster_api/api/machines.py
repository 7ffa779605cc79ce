"""Reads the fields that control planes, MachineDeployments and MachinePools have in common."""

from typing import Final

from diffs.expand.cluster_api.api.defaults import autoscaler_range
from diffs.expand.cluster_api.api.fields import count, text
from diffs.expand.cluster_api.api.names import CORE, KCP
from diffs.expand.cluster_api.api.semver import with_v
from diffs.model.resource import Address, group_of
from diffs.model.values import Json, Object, dig

# These kinds count as machines, but editing them never starts a rollout.
UNROLLED_KINDS: Final = ("MachineSet", "Machine")


def is_machine_group(address: Address) -> bool:
    """Tell whether a Cluster API object is a control plane, a worker group or a Machine.

    A control plane may be in any API group: those of AKS and GKE are in the infrastructure group.
    """
    if address.group == CORE:
        return address.kind in ("MachineDeployment", "MachinePool", *UNROLLED_KINDS)
    return address.kind.endswith("ControlPlane")


def kubernetes_version(body: Object | None) -> str:
    return with_v(
        text(body, "spec", "template", "spec", "version") or text(body, "spec", "version")
    )


def defaults_to_one_machine(body: Object) -> bool:
    """Tell whether a webhook defaults `replicas` to 1 where there is no autoscaler."""
    kinds = (KCP, "RKE2ControlPlane", "MachineDeployment", "MachinePool", *UNROLLED_KINDS)
    return body["kind"] in kinds


def machine_count(body: Object) -> int | None:
    """Count a group's machines. Return None if an autoscaler or provider sets an unknown count."""
    for path in (("spec", "replicas"), ("status", "replicas")):
        if (replicas := count(body, *path)) is not None:
            return replicas
    return 1 if defaults_to_one_machine(body) and not autoscaler_range(body) else None


def referenced(reference: Json, namespace: str | None) -> Address | None:
    """Return the address that a v1beta1 or v1beta2 object reference points to."""
    group = text(reference, "apiGroup") or group_of(text(reference, "apiVersion"))
    kind, name = text(reference, "kind"), text(reference, "name")
    return Address(group, kind, namespace, name) if kind and name else None


def infrastructure_of(body: Object) -> Address | None:
    """Return the address of a group's machine template, or of a pool's infrastructure object."""
    holders = (("template", "spec"), ("machineTemplate", "spec"), ("machineTemplate",))
    found = (dig(body, "spec", *holder, "infrastructureRef") for holder in holders)
    return referenced(next(filter(None, found), None), text(body, "metadata", "namespace"))


def bootstrap_of(body: Object) -> Address | None:
    reference = dig(body, "spec", "template", "spec", "bootstrap", "configRef")
    return referenced(reference, text(body, "metadata", "namespace"))
