"""Names Cluster API's API groups, labels and annotations."""

from typing import Final

CORE: Final = "cluster.x-k8s.io"
BOOTSTRAP: Final = f"bootstrap.{CORE}"
CONTROL_PLANE: Final = f"controlplane.{CORE}"
INFRASTRUCTURE: Final = f"infrastructure.{CORE}"
RUNTIME: Final = f"runtime.{CORE}"

V1BETA1: Final = "v1beta1"
V1BETA2: Final = "v1beta2"

KCP: Final = "KubeadmControlPlane"
FIELD_MANAGER: Final = "capi-topology"

CLUSTER_NAME: Final = f"{CORE}/cluster-name"
CONTROL_PLANE_LABEL: Final = f"{CORE}/control-plane"
DEPLOYMENT_LABEL: Final = f"{CORE}/deployment-name"
OWNED: Final = f"topology.{CORE}/owned"
DEPLOYMENT_NAME: Final = f"topology.{CORE}/deployment-name"
POOL_NAME: Final = f"topology.{CORE}/pool-name"

CLONED_FROM_NAME: Final = f"{CORE}/cloned-from-name"
CLONED_FROM_GROUP_KIND: Final = f"{CORE}/cloned-from-groupkind"
CONVERSION_DATA: Final = f"{CORE}/conversion-data"
PAUSED: Final = f"{CORE}/paused"
AUTOSCALER_MIN: Final = f"{CORE}/cluster-api-autoscaler-node-group-min-size"
AUTOSCALER_MAX: Final = f"{CORE}/cluster-api-autoscaler-node-group-max-size"
DEFER_UPGRADE: Final = f"topology.{CORE}/defer-upgrade"
HOLD_UPGRADE: Final = f"topology.{CORE}/hold-upgrade-sequence"
UPGRADE_CONCURRENCY: Final = f"topology.{CORE}/upgrade-concurrency"
BEFORE_UPGRADE_HOOK: Final = f"before-upgrade.hook.cluster.{CORE}"
SKIP_CLASS_CHECK: Final = f"unsafe.topology.{CORE}/disable-update-class-name-check"
SKIP_VERSION_CHECK: Final = f"unsafe.topology.{CORE}/disable-update-version-check"
