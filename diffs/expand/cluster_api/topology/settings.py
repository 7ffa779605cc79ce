"""Lists the fields that a generated object takes from its topology, or else from its class."""

from typing import Final, NamedTuple

from diffs.expand.cluster_api.api.fields import Keys, keys
from diffs.expand.cluster_api.topology.inputs import Family


class Setting(NamedTuple):
    source: Keys
    target: Keys


_TIMEOUTS = tuple(
    f"deletion.{name}TimeoutSeconds" for name in ("nodeDrain", "nodeVolumeDetach", "nodeDeletion")
)


def _into(parent: str, *fields: str) -> list[Setting]:
    return [Setting(keys(field), keys(f"{parent}.{field}")) for field in fields]


# Each setting is copied whole: lists and a MachineDeployment's `rollout` are never merged.
SETTINGS: Final[dict[Family, list[Setting]]] = {
    "cluster": [],
    "controlPlane": [
        *_into("spec", "replicas", "rollout.after"),
        *_into("spec.machineTemplate.spec", "readinessGates", "taints", *_TIMEOUTS),
    ],
    "machineDeployment": [
        *_into("spec", "replicas", "rollout", "deletion.order"),
        *_into("spec.template.spec", "failureDomain", "minReadySeconds", "readinessGates"),
        *_into("spec.template.spec", "taints", *_TIMEOUTS),
        Setting(keys("healthCheck.remediation.maxInFlight"), keys("spec.remediation.maxInFlight")),
    ],
    "machinePool": [
        *_into("spec", "replicas", "failureDomains"),
        *_into("spec.template.spec", "minReadySeconds", "taints", *_TIMEOUTS),
    ],
}
