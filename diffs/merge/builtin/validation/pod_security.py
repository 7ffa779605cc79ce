"""Pod Security admission: whether a namespace's enforced level lets a pod run."""

import re
from collections.abc import Iterator
from typing import Final

from diffs.merge.builtin.validation.pods import APPARMOR_PREFIX, containers_of
from diffs.merge.problem import Problem
from diffs.merge.write import Write
from diffs.model.outcome import Notice
from diffs.model.values import Json, Object, dig

_ENFORCE: Final = "pod-security.kubernetes.io/enforce"
_LATEST: Final = 34
_TEMPLATE_PATHS: Final[dict[str, tuple[str, ...]]] = {
    "core.v1.Pod": (),
    "core.v1.PodTemplate": ("template",),
    "batch.v1.CronJob": ("spec", "jobTemplate", "spec", "template"),
    "batch.v1.Job": ("spec", "template"),
    "core.v1.ReplicationController": ("spec", "template"),
    "apps.v1.DaemonSet": ("spec", "template"),
    "apps.v1.Deployment": ("spec", "template"),
    "apps.v1.ReplicaSet": ("spec", "template"),
    "apps.v1.StatefulSet": ("spec", "template"),
}
_DEFAULT_CAPABILITIES: Final = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
# These two give the minor release that first allowed each.
_SAFE_SYSCTLS: Final = {
    "kernel.shm_rmid_forced": 0,
    **{
        f"net.ipv4.{name}": since
        for since, names in (
            (0, "ip_local_port_range tcp_syncookies ping_group_range ip_unprivileged_port_start"),
            (27, "ip_local_reserved_ports"),
            (29, "tcp_keepalive_time tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes"),
            (32, "tcp_rmem tcp_wmem"),
        )
        for name in names.split()
    },
}
_SELINUX_TYPES: Final = {
    **dict.fromkeys((None, "container_t", "container_init_t", "container_kvm_t"), 0),
    "container_engine_t": 31,
}
_RESTRICTED_VOLUME_KEYS: Final = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
}
_HANDLERS: Final = (
    *((probe,) for probe in ("livenessProbe", "readinessProbe", "startupProbe")),
    *(("lifecycle", hook) for hook in ("postStart", "preStop")),
)


def pod_security_problems(write: Write, name: str) -> Iterator[Problem]:
    """The server refuses a Pod. It accepts a workload, whose pods then cannot be created."""
    if name not in _TEMPLATE_PATHS:
        return
    namespace = write.admission.namespace(write.new["metadata"].get("namespace", ""))
    pod = dig(write.new, *_TEMPLATE_PATHS[name])
    if namespace is None or pod is None:
        return
    level = namespace.labels.get(_ENFORCE)
    if level not in ("baseline", "restricted"):
        return
    pinned = re.fullmatch(r"v1\.([0-9]{1,9})", str(namespace.labels.get(f"{_ENFORCE}-version")))
    minor = int(pinned[1]) if pinned else _LATEST
    faults = _baseline(pod, minor) | (_restricted(pod, minor) if level == "restricted" else {})
    reasons = ", ".join(reason for reason, found in faults.items() if found)
    if not reasons:
        return
    message = f'violates PodSecurity "{level}:{pinned[0] if pinned else "latest"}": {reasons}'
    if name != "core.v1.Pod":
        advice = f"Namespace {namespace.name} will refuse its pods, since the template {message}."
        write.notices.append(Notice("warning", "pod-security", advice))
    elif write.old is None or _images(write.old) != _images(pod):
        yield Problem((), message)


def _images(pod: Object) -> list[Json]:
    return [container.get("image") for _, container in containers_of(pod["spec"])]


def _settings(holders: list[Object], *keys: str) -> list[Json]:
    return [dig(holder, "securityContext", *keys) for holder in holders]


def _added_capabilities(containers: list[Object]) -> set[str]:
    return {name for added in _settings(containers, "capabilities", "add") for name in added or ()}


def _baseline(pod: Object, minor: int) -> dict[str, object]:
    """Map each check of the `baseline` level, by the server's name, to whether the pod fails."""
    spec = pod["spec"]
    containers = [container for _, container in containers_of(spec)]
    everything = [spec, *containers]
    annotated = [
        profile
        for key, profile in pod["metadata"].get("annotations", {}).items()
        if key.startswith(f"{APPARMOR_PREFIX}/")
    ]
    return {
        "forbidden AppArmor profile": "unconfined" in annotated
        or "Unconfined" in _settings(everything, "appArmorProfile", "type"),
        "non-default capabilities": _added_capabilities(containers) - _DEFAULT_CAPABILITIES,
        "host namespaces": any(map(spec.get, ("hostNetwork", "hostPID", "hostIPC"))),
        "hostPath volumes": any("hostPath" in volume for volume in spec.get("volumes", ())),
        "hostPort": any("hostPort" in port for c in containers for port in c.get("ports", ())),
        "probe or lifecycle host": minor >= 34
        and any(
            dig(container, *handler, action, "host")
            for container in containers
            for handler in _HANDLERS
            for action in ("httpGet", "tcpSocket")
        ),
        "privileged": any(_settings(containers, "privileged")),
        "procMount": "Unmasked" in _settings(containers, "procMount"),
        "seLinuxOptions": any(
            options.keys() & {"user", "role"}
            or _SELINUX_TYPES.get(options.get("type"), minor + 1) > minor
            for options in filter(None, _settings(everything, "seLinuxOptions"))
        ),
        "seccompProfile": minor >= 19
        and "Unconfined" in _settings(everything, "seccompProfile", "type"),
        "forbidden sysctls": any(
            _SAFE_SYSCTLS.get(sysctl["name"], minor + 1) > minor
            for sysctl in dig(spec, "securityContext", "sysctls") or ()
        ),
        "hostProcess": any(_settings(everything, "windowsOptions", "hostProcess")),
    }


def _restricted(pod: Object, minor: int) -> dict[str, object]:
    """Run the checks that the `restricted` level adds to `baseline`, or replaces there."""
    spec = pod["spec"]
    containers = [container for _, container in containers_of(spec)]

    def is_unset_or(value: Json, *keys: str) -> bool:
        shared, *own = _settings([spec, *containers], *keys)
        return value in (shared, *own) or (shared is None and None in own)

    faults: dict[str, object] = {
        "hostPath volumes": False,
        "restricted volume types": any(
            volume.keys() - _RESTRICTED_VOLUME_KEYS for volume in spec.get("volumes", ())
        ),
        "runAsNonRoot != true": is_unset_or(False, "runAsNonRoot"),
        "runAsUser=0": minor >= 23 and 0 in _settings([spec, *containers], "runAsUser"),
    }
    if minor >= 25 and dig(spec, "os", "name") == "windows":
        return faults
    faults["allowPrivilegeEscalation != false"] = minor >= 8 and any(
        allowed is not False for allowed in _settings(containers, "allowPrivilegeEscalation")
    )
    faults["seccompProfile"] = minor >= 19 and is_unset_or("Unconfined", "seccompProfile", "type")
    if minor >= 22:
        dropped = _settings(containers, "capabilities", "drop")
        added = _added_capabilities(containers) - {"NET_BIND_SERVICE"}
        faults["non-default capabilities"] = False
        faults["unrestricted capabilities"] = added or any("ALL" not in (d or ()) for d in dropped)
    return faults
