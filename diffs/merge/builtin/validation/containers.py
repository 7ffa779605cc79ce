"""Checks on containers."""

import re
from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    amounts,
    exactly_when,
    fields,
    identifier,
    needs,
    non_negative,
    one_of,
    port,
    port_number,
    positive,
    relative_path,
    resource_names,
    satisfying,
    unique,
    whole_amounts,
)
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.merge.quantity import parse_quantity
from diffs.model.values import Object, dig

_DOWNWARD_FIELD = re.compile(
    r"metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)"
    r"|spec\.(nodeName|serviceAccountName|host)|status\.(hostIPs?|podIPs?)"
)
_SIZE_DIVISORS = ("1", *(f"1{unit}" for unit in "kMGTPE"), *(f"1{unit}i" for unit in "KMGTPE"))
_NATIVE_RESOURCE = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.+")
container_resources = resource_names(_NATIVE_RESOURCE)
_variable_name = satisfying(
    lambda name: name.isascii() and name.isprintable() and "=" not in name,
    "must consist only of printable ASCII characters other than '='",
)


def _variable(variable: Object) -> Iterator[Problem]:
    if "value" in variable and "valueFrom" in variable:
        yield invalid("may not be specified when `value` is not empty", "valueFrom")
    path = ("valueFrom", "fieldRef", "fieldPath")
    if dig(variable, *path) in ("metadata.labels", "metadata.annotations"):
        yield invalid("must name one key, as in metadata.labels['app']", *path)


def _selected_label(selector: Object) -> Iterator[Problem]:
    key = re.fullmatch(r"metadata\.labels\['(.+)'\]", selector["fieldPath"])
    if key and (fault := names.qualified_name(key[1])):
        yield invalid(fault, "fieldPath")


def _divisor(selector: Object) -> Iterator[Problem]:
    allowed = ("1m", "1") if selector["resource"].endswith(".cpu") else _SIZE_DIVISORS
    if selector.get("divisor", "0") != "0":
        yield from fields(divisor=among(*allowed))(selector)


def _propagation(container: Object) -> Iterator[Problem]:
    privileged = dig(container, "securityContext", "privileged")
    for index, mount in enumerate(container.get("volumeMounts", ())):
        if mount.get("mountPropagation") == "Bidirectional" and not privileged:
            detail = "Bidirectional is available only to privileged containers"
            yield forbidden(detail, "volumeMounts", index, "mountPropagation")


def _probes(container: Object) -> Iterator[Problem]:
    for key in ("livenessProbe", "startupProbe"):
        if key in container and container[key]["successThreshold"] != 1:
            yield invalid("must be 1", key, "successThreshold")
    if dig(container, "readinessProbe", "terminationGracePeriodSeconds") is not None:
        yield invalid("must not be set", "readinessProbe", "terminationGracePeriodSeconds")


def _resources(resources: Object) -> Iterator[Problem]:
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    given = limits.keys() | requests.keys()
    if any(n.startswith("hugepages-") for n in given) and given.isdisjoint({"cpu", "memory"}):
        yield forbidden("HugePages require cpu or memory")
    for name, text in requests.items():
        request, limit = parse_quantity(text) or 0, parse_quantity(limits.get(name))
        extended = "/" in name and "kubernetes.io/" not in name
        if (extended or name.startswith("hugepages-")) and request != limit:
            yield invalid(f"must be equal to the {name} limit", "requests")
        elif limit is not None and request > limit:
            yield invalid(
                f"must be less than or equal to {name} limit of {limits[name]}", "requests"
            )


def _privileges(context: Object) -> Iterator[Problem]:
    if context.get("allowPrivilegeEscalation") is not False:
        return
    if context.get("privileged"):
        yield invalid("cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
    if "CAP_SYS_ADMIN" in (dig(context, "capabilities", "add") or ()):
        yield invalid("cannot set `allowPrivilegeEscalation` to false and add CAP_SYS_ADMIN")


def _mount(mount: Object) -> Iterator[Problem]:
    if "subPath" in mount and "subPathExpr" in mount:
        yield forbidden("subPathExpr and subPath are mutually exclusive", "subPathExpr")
    if mount.get("recursiveReadOnly", "Disabled") != "Disabled" and not mount.get("readOnly"):
        yield forbidden("may only be specified when readOnly is true", "recursiveReadOnly")


def _named_source(source: Object) -> Iterator[Problem]:
    if "name" not in source:
        yield required("name")
    elif fault := names.dns_subdomain(source["name"]):
        yield invalid(fault, "name")


_KEY_SELECTOR: list[Check] = [_named_source, fields(key=names.data_key)]
_PROFILE = [exactly_when("type", "Localhost", "localhostProfile")]

CHECKS: dict[str, list[Check]] = {
    "core.v1.Container": [
        needs("image"),
        fields(name=names.dns_label),
        unique("name", "ports"),
        unique("mountPath", "volumeMounts"),
        _probes,
        _propagation,
    ],
    "core.v1.ContainerResizePolicy": [
        fields(
            resourceName=among("cpu", "memory"),
            restartPolicy=among("NotRequired", "RestartContainer"),
        )
    ],
    "core.v1.ContainerPort": [
        fields(name=names.port_name, containerPort=port_number, hostPort=port_number)
    ],
    "core.v1.EnvVar": [fields(name=_variable_name), _variable],
    "core.v1.EnvVarSource": [
        one_of("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef")
    ],
    "core.v1.EnvFromSource": [one_of("configMapRef", "secretRef"), fields(prefix=_variable_name)],
    "core.v1.ConfigMapEnvSource": [_named_source],
    "core.v1.SecretEnvSource": [_named_source],
    "core.v1.ConfigMapKeySelector": _KEY_SELECTOR,
    "core.v1.SecretKeySelector": _KEY_SELECTOR,
    "core.v1.ObjectFieldSelector": [
        fields(
            apiVersion=among("v1"),
            fieldPath=satisfying(_DOWNWARD_FIELD.fullmatch, "field label not supported"),
        ),
        _selected_label,
    ],
    "core.v1.ResourceFieldSelector": [
        fields(
            resource=satisfying(
                lambda name: re.fullmatch(
                    rf"(limits|requests)\.({_NATIVE_RESOURCE.pattern})", name
                ),
                "must be the limit or request of a standard resource",
            )
        ),
        _divisor,
    ],
    "core.v1.Probe": [
        one_of("exec", "httpGet", "tcpSocket", "grpc"),
        fields(
            initialDelaySeconds=non_negative,
            timeoutSeconds=non_negative,
            periodSeconds=non_negative,
            successThreshold=non_negative,
            failureThreshold=non_negative,
            terminationGracePeriodSeconds=positive,
        ),
    ],
    "core.v1.LifecycleHandler": [one_of("exec", "httpGet", "tcpSocket", "sleep")],
    "core.v1.SleepAction": [fields(seconds=non_negative)],
    "core.v1.ExecAction": [needs("command")],
    "core.v1.HTTPGetAction": [fields(port=port)],
    "core.v1.HTTPHeader": [
        fields(name=satisfying(re.compile(r"[-A-Za-z0-9]+").fullmatch, "must be an HTTP header"))
    ],
    "core.v1.TCPSocketAction": [fields(port=port)],
    "core.v1.GRPCAction": [fields(port=port_number)],
    "core.v1.ResourceRequirements": [
        fields(limits=amounts, requests=amounts),
        fields(limits=container_resources, requests=container_resources),
        fields(limits=whole_amounts, requests=whole_amounts),
        _resources,
    ],
    "core.v1.SecurityContext": [fields(runAsUser=identifier, runAsGroup=identifier), _privileges],
    "core.v1.SeccompProfile": [*_PROFILE, fields(localhostProfile=relative_path)],
    "core.v1.AppArmorProfile": _PROFILE,
    "core.v1.VolumeMount": [fields(subPath=relative_path, subPathExpr=relative_path), _mount],
}
