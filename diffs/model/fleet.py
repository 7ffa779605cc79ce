"""Describe the effect of a change on whole Clusters and composites, and on their machines."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from diffs.model.provenance import Cause, Producer
from diffs.model.values import Object, dig

Certainty: TypeAlias = Literal["certain", "provider-dependent"]
Fate: TypeAlias = Literal["kept", "replaced", "provider-dependent", "held", "added", "removed"]
Verdict: TypeAlias = Literal[
    "created", "changed", "deleted", "unaffected", "pinned", "paused", "unknown", "error"
]
_MACHINE_CONTROL_PLANES = ("Kubeadm", "RKE2", "KThrees", "Talos")
_MACHINE_TEMPLATES = [
    (*holder, field)
    for holder in ((), ("machineTemplate",), ("machineTemplate", "spec"))
    for field in ("infrastructureRef", "infrastructureTemplate")
]


def runs_machines(group: Object) -> bool:
    """Tell a machine group from a managed or hosted control plane, such as EKS or Kamaji."""
    kind = group["kind"]
    return (
        not kind.endswith("ControlPlane")
        or kind.startswith(_MACHINE_CONTROL_PLANES)
        or any(dig(group, "spec", *path) for path in _MACHINE_TEMPLATES)
    )


@dataclass(frozen=True, slots=True)
class Reason:
    """Why machines are replaced. `address` is the change that holds `field`."""

    message: str
    address: str | None = None
    field: str | None = None
    because: tuple[Cause, ...] = ()

    def __str__(self) -> str:
        causes = "; ".join(map(str, self.because))
        return f"{self.message}: {causes}" if causes else self.message


@dataclass(frozen=True, slots=True)
class Rollout:
    """A control plane or worker group whose machines are replaced. Stages count from 1."""

    cluster: str
    namespace: str | None
    kind: str
    topology_name: str | None
    machines: int | None
    stage: int
    certainty: Certainty
    reasons: tuple[Reason, ...]
    address: str | None = None


@dataclass(frozen=True, slots=True)
class MachineGroup:
    kind: str
    topology_name: str | None
    machines: int | None
    fate: Fate
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Owner:
    """A Cluster or composite that was looked at, affected or not.

    `definition` is the address of its ClusterClass or Composition, and `changes` the addresses
    of the objects predicted for it.
    """

    by: Producer
    address: str
    kind: str
    namespace: str | None
    name: str
    definition: str | None
    verdict: Verdict
    note: str | None = None
    groups: tuple[MachineGroup, ...] = ()
    changes: tuple[str, ...] = ()
