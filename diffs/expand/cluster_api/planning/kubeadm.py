"""Works out which machines of a KubeadmControlPlane no longer match its kubeadm configuration."""

from dataclasses import dataclass
from itertools import takewhile

from diffs.expand.cluster_api.api.defaults import kubeadm_meaning
from diffs.expand.cluster_api.api.fields import keys, put, take, text
from diffs.expand.cluster_api.api.moves import HEALTH_TIMEOUT
from diffs.expand.cluster_api.api.semver import parse_version
from diffs.expand.cluster_api.topology.inputs import differs
from diffs.model.paths import Path
from diffs.model.values import Object, as_map, dig, same

_INIT, _JOIN = "initConfiguration", "joinConfiguration"
_NOT_COMPARED = (
    "clusterConfiguration.dns",
    "clusterConfiguration.controlPlaneEndpoint",
    f"{_JOIN}.discovery",
    f"{_JOIN}.{HEALTH_TIMEOUT}",
    f"{_INIT}.{HEALTH_TIMEOUT}",
)
# The controller enables this feature gate for these minor versions, unless the user sets it.
_LOCAL_MODE = keys("clusterConfiguration.featureGates.ControlPlaneKubeletLocalMode")
_LOCAL_MODE_MINORS = range(31, 36)


@dataclass(frozen=True)
class Outdated:
    before: Object
    after: Object
    # Whether the machine that ran `kubeadm init` is outdated, and whether the other machines are.
    first: bool
    joined: bool

    def involves(self, path: Path) -> bool:
        """Tell whether a changed field of the kubeadm configuration helps to outdate a machine."""
        if path[:1] == (_INIT,) and not self.first:
            return False
        return differs(
            self.before, self.after, tuple(takewhile(lambda s: isinstance(s, str), path))
        )


def outdated_machines(before: Object, after: Object) -> Outdated:
    """Compare two v1beta2 control planes. The first machine may match the init or join section."""
    old, new = _compared(before), _compared(after)
    joined = not same(_without(old, _INIT), _without(new, _INIT))
    matches_init = same(_without(old, _JOIN), _without(new, _JOIN))
    matches_join = same(_as_joined(old, new), _without(new, _INIT))
    return Outdated(old, new, not (matches_init or matches_join), joined)


def _compared(control_plane: Object) -> Object:
    config = kubeadm_meaning(dig(control_plane, "spec", "kubeadmConfigSpec"))
    for path in _NOT_COMPARED:
        take(config, keys(path))
    version = parse_version(text(control_plane, "spec", "version"))
    if version and version.minor in _LOCAL_MODE_MINORS and dig(config, *_LOCAL_MODE) is True:
        take(config, _LOCAL_MODE)
    return config


def _without(config: Object, section: str) -> Object:
    return {key: value for key, value in config.items() if key != section}


def _as_joined(old: Object, new: Object) -> Object:
    init = as_map(old.get(_INIT))
    join = {key: init.get(key) for key in ("timeouts", "patches", "skipPhases", "nodeRegistration")}
    put(join, ("controlPlane", "localAPIEndpoint"), init.get("localAPIEndpoint"))
    join["caCertPath"] = dig(new, _JOIN, "caCertPath")
    return kubeadm_meaning(_without(old, _INIT) | {_JOIN: join})
