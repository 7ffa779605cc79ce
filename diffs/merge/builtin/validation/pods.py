"""Checks on a pod's spec: what it shares with its host, and where it runs."""

import re
from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    between,
    fields,
    identifier,
    labels,
    needs,
    one_of,
    only_when,
    positive,
    satisfying,
    unique,
)
from diffs.merge.builtin.validation.containers import container_resources
from diffs.merge.builtin.validation.metadata import requirement_values
from diffs.merge.openapi.formats import is_ip
from diffs.merge.problem import Problem, duplicate, forbidden, invalid, required
from diffs.model.paths import Path
from diffs.model.values import Object, dig

ip_address = satisfying(is_ip, "must be a valid IP address")
APPARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io"
_sysctl_name = satisfying(
    re.compile(r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?").fullmatch,
    "must be lower case words that are joined by '.' or '/'",
)
_LINUX_ONLY = (
    *("appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup", "fsGroup"),
    *("fsGroupChangePolicy", "supplementalGroups", "sysctls", "capabilities", "privileged"),
    *("readOnlyRootFilesystem", "allowPrivilegeEscalation", "procMount"),
)
_SIDECAR_ONLY = ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe")


def _pod_spec(spec: Object) -> Iterator[Problem]:
    for index, container in enumerate(spec.get("initContainers", ())):
        for key in _SIDECAR_ONLY if container.get("restartPolicy") != "Always" else ():
            if key in container:
                detail = "may not be set for init containers without restartPolicy=Always"
                yield forbidden(detail, "initContainers", index, key)
    if "ephemeralContainers" in spec:
        yield forbidden("can be added only through their subresource", "ephemeralContainers")
    if spec["dnsPolicy"] == "None" and not dig(spec, "dnsConfig", "nameservers"):
        yield required("dnsConfig", detail="must provide a nameserver when `dnsPolicy` is None")
    if spec.get("hostPID") and spec.get("shareProcessNamespace"):
        yield invalid("cannot be enabled together with hostPID", "shareProcessNamespace")
    for index, container in enumerate(spec["containers"] if spec.get("hostNetwork") else ()):
        for position, port in enumerate(container.get("ports", ())):
            if port.get("hostPort", port["containerPort"]) != port["containerPort"]:
                detail = "must match `containerPort` when `hostNetwork` is true"
                yield invalid(detail, "containers", index, "ports", position, "hostPort")


def containers_of(spec: Object) -> Iterator[tuple[Path, Object]]:
    for key in ("containers", "initContainers"):
        yield from (((key, index), c) for index, c in enumerate(spec.get(key) or ()))


def _containers_in_pod(spec: Object) -> Iterator[Problem]:
    """Check the container settings that depend on the pod's own spec."""
    grace = spec.get("terminationGracePeriodSeconds", 30)
    claims = [claim.get("name") for claim in spec.get("resourceClaims", ())]
    for path, container in containers_of(spec):
        for hook in ("postStart", "preStop"):
            if (dig(container, "lifecycle", hook, "sleep", "seconds") or 0) > max(grace, 0):
                detail = f"must be less than terminationGracePeriodSeconds ({grace})"
                yield invalid(detail, *path, "lifecycle", hook, "sleep")
        for index, claim in enumerate(dig(container, "resources", "claims") or ()):
            if claim.get("name") not in claims:
                yield invalid("must be in resourceClaims", *path, "resources", "claims", index)
        unmasked = dig(container, "securityContext", "procMount") == "Unmasked"
        if unmasked and spec.get("hostUsers") is not False:
            yield invalid("`hostUsers` must be false", *path, "securityContext", "procMount")


def _host_use(spec: Object) -> Iterator[Problem]:
    for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get("hostUsers") is False else ():
        if spec.get(key):
            yield forbidden("when `hostUsers` is false", key)
    for index, sysctl in enumerate(dig(spec, "securityContext", "sysctls") or ()):
        if spec.get("hostNetwork") and sysctl["name"].startswith(("net.", "net/")):
            detail = "may not be specified when 'hostNetwork' is true"
            yield invalid(detail, "securityContext", "sysctls", index, "name")
    taken = set()
    for index, container in enumerate(spec["containers"]):
        for position, port in enumerate(container.get("ports", ())):
            socket = f"{port['protocol']}/{port.get('hostIP', '')}/{port.get('hostPort')}"
            if "hostPort" in port and socket in taken:
                yield duplicate(socket, "containers", index, "ports", position, "hostPort")
            taken.add(socket)


def _operating_system(spec: Object) -> Iterator[Problem]:
    system = str(dig(spec, "os", "name"))
    foreign = {"windows": _LINUX_ONLY, "linux": ("windowsOptions",)}.get(system, ())
    for path, holder in (((), spec), *containers_of(spec)):
        for key in foreign:
            if key in holder.get("securityContext", ()):
                yield forbidden(f"cannot be set for a {system} pod", *path, "securityContext", key)


def _resolver(config: Object) -> Iterator[Problem]:
    for key, limit in (("nameservers", 3), ("searches", 32)):
        if len(config.get(key, ())) > limit:
            yield invalid(f"must not have more than {limit} entries", key)


def _search_domain(name: str) -> str | None:
    return None if name == "." else names.dns_subdomain(name.removesuffix(".").replace("_", "a"))


def _label_keys(term: Object) -> Iterator[Problem]:
    yield from fields(matchLabelKeys=names.qualified_name, namespaces=names.dns_label)(term)
    for key in ("matchLabelKeys", "mismatchLabelKeys"):
        if key in term and "labelSelector" not in term:
            yield forbidden("must not be specified when labelSelector is not set", key)


def _toleration(toleration: Object) -> Iterator[Problem]:
    exists = toleration.get("operator") == "Exists"
    if "key" not in toleration and not exists:
        yield invalid("operator must be Exists when `key` is empty", "operator")
    if exists and "value" in toleration:
        yield invalid("value must be empty when `operator` is 'Exists'", "operator")


def _required_nodes(selector: Object) -> Iterator[Problem]:
    """Check that a required node affinity has valid label values. A preferred term need not."""
    check = fields(values=names.label_value)
    for index, term in enumerate(selector["nodeSelectorTerms"]):
        for position, requirement in enumerate(term.get("matchExpressions", ())):
            path = ("nodeSelectorTerms", index, "matchExpressions", position)
            yield from (problem.under(*path) for problem in check(requirement))


def _node_fields(term: Object) -> Iterator[Problem]:
    for index, field in enumerate(term.get("matchFields", ())):
        is_plain = field["operator"] in ("In", "NotIn") and len(field.get("values", ())) == 1
        if field["key"] != "metadata.name" or not is_plain:
            yield invalid("must compare metadata.name with one value", "matchFields", index)


def _annotations(pod: Object) -> Iterator[Problem]:
    known = [container["name"] for _, container in containers_of(pod["spec"])]
    for key, value in pod["metadata"].get("annotations", {}).items():
        prefix, _, name = key.partition("/")
        if prefix == APPARMOR_PREFIX and name not in known:
            yield invalid("container not found", "metadata", "annotations", key)
        elif key == "controller.kubernetes.io/pod-deletion-cost" and not re.fullmatch(
            r"0|-[0-9]{1,10}|[1-9][0-9]{0,9}", value
        ):
            yield invalid("must be a 32bit integer", "metadata", "annotations", key)


CHECKS: dict[str, list[Check]] = {
    "core.v1.Pod": [_annotations],
    "core.v1.PodTemplateSpec": [_annotations],
    "core.v1.PodSpec": [
        unique("name", "containers", "initContainers"),
        unique("name", "volumes"),
        labels("nodeSelector"),
        fields(
            serviceAccountName=names.dns_subdomain,
            nodeName=names.dns_subdomain,
            priorityClassName=names.dns_subdomain,
            runtimeClassName=names.dns_subdomain,
            hostname=names.dns_label,
            subdomain=names.dns_label,
            activeDeadlineSeconds=positive,
            overhead=container_resources,
        ),
        _pod_spec,
        _containers_in_pod,
        _host_use,
        _operating_system,
    ],
    "core.v1.PodSecurityContext": [
        fields(
            runAsUser=identifier,
            runAsGroup=identifier,
            fsGroup=identifier,
            supplementalGroups=identifier,
        ),
        unique("name", "sysctls"),
    ],
    "core.v1.PodSchedulingGate": [fields(name=names.qualified_name)],
    "core.v1.PodReadinessGate": [fields(conditionType=names.qualified_name)],
    "core.v1.PodResourceClaim": [
        fields(name=names.dns_label),
        one_of("resourceClaimName", "resourceClaimTemplateName"),
    ],
    "core.v1.PodOS": [fields(name=among("linux", "windows"))],
    "core.v1.PodDNSConfig": [fields(nameservers=ip_address, searches=_search_domain), _resolver],
    "core.v1.Sysctl": [fields(name=_sysctl_name)],
    "core.v1.PodDNSConfigOption": [needs("name")],
    "core.v1.HostAlias": [fields(ip=ip_address, hostnames=names.dns_subdomain)],
    "core.v1.Toleration": [
        fields(key=names.qualified_name, value=names.label_value),
        only_when("effect", "NoExecute", "tolerationSeconds"),
        _toleration,
    ],
    "core.v1.NodeSelectorRequirement": [fields(key=names.qualified_name), requirement_values],
    "core.v1.NodeSelector": [_required_nodes],
    "core.v1.NodeSelectorTerm": [_node_fields],
    "core.v1.PreferredSchedulingTerm": [fields(weight=between(1, 100))],
    "core.v1.WeightedPodAffinityTerm": [fields(weight=between(1, 100))],
    "core.v1.PodAffinityTerm": [fields(topologyKey=names.qualified_name), _label_keys],
    "core.v1.TopologySpreadConstraint": [
        fields(maxSkew=positive, minDomains=positive),
        _label_keys,
        only_when("whenUnsatisfiable", "DoNotSchedule", "minDomains"),
    ],
}
