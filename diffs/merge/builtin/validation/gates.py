"""Fields that Kubernetes 1.34 drops unless a feature gate has been turned on."""

from diffs.merge.builtin.validation.checks import Check
from diffs.merge.problem import Problem
from diffs.model.values import Object

# Not a rejection, as the cluster may have the gate on.
GATED = "is behind a feature gate that is off by default in Kubernetes 1.34"


def _gated(*keys: str) -> Check:
    return lambda value: [Problem((key,), GATED) for key in keys if key in value]


def _restart_policies(spec: Object) -> list[Problem]:
    return [
        Problem((key, index, "restartPolicy"), GATED)
        for key, ungated in (("containers", (None,)), ("initContainers", (None, "Always")))
        for index, container in enumerate(spec.get(key) or ())
        if container.get("restartPolicy") not in ungated
    ]


CHECKS: dict[str, list[Check]] = {
    "apps.v1.RollingUpdateStatefulSetStrategy": [_gated("maxUnavailable")],
    "autoscaling.v2.HPAScalingRules": [_gated("tolerance")],
    "coordination.v1.LeaseSpec": [_gated("strategy", "preferredHolder")],
    "core.v1.Container": [_gated("restartPolicyRules")],
    "core.v1.EnvVarSource": [_gated("fileKeyRef")],
    "core.v1.Lifecycle": [_gated("stopSignal")],
    "core.v1.PodSpec": [_gated("hostnameOverride"), _restart_policies],
    "core.v1.TypedObjectReference": [_gated("namespace")],
    "core.v1.Volume": [_gated("image")],
    "core.v1.VolumeProjection": [_gated("clusterTrustBundle", "podCertificate")],
    "storage.v1.CSIDriverSpec": [_gated("nodeAllocatableUpdatePeriodSeconds")],
}
