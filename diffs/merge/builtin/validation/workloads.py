"""Checks on long-running controllers of pods, and their disruption budgets."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    count_or_percent,
    count_or_share,
    fields,
    needs,
    non_negative,
    only_when,
)
from diffs.merge.builtin.validation.metadata import selects
from diffs.merge.problem import Problem, forbidden, invalid, unsupported
from diffs.model.values import Object

_NOTHING = (0, "0%")


def selection(spec: Object) -> Iterator[Problem]:
    if not spec["selector"]:
        yield invalid("empty selector is invalid", "selector")
    elif not selects(spec["selector"], spec["template"]["metadata"].get("labels", {})):
        yield invalid(
            "`selector` does not match template `labels`", "template", "metadata", "labels"
        )


def _long_running(spec: Object) -> Iterator[Problem]:
    pod = spec["template"]["spec"]
    if pod["restartPolicy"] != "Always":
        yield unsupported(pod["restartPolicy"], ["Always"], "template", "spec", "restartPolicy")
    if "activeDeadlineSeconds" in pod:
        yield forbidden("is not supported here", "template", "spec", "activeDeadlineSeconds")


def _replication_spec(spec: Object) -> Iterator[Problem]:
    yield from needs("selector", "template")(spec)
    if "selector" in spec and "template" in spec:
        yield from selection(spec | {"selector": {"matchLabels": spec["selector"]}})
        yield from _long_running(spec)


def _deployment_spec(spec: Object) -> Iterator[Problem]:
    if spec["progressDeadlineSeconds"] <= spec.get("minReadySeconds", 0):
        yield invalid("must be greater than minReadySeconds", "progressDeadlineSeconds")


def _deployment_strategy(strategy: Object) -> Iterator[Problem]:
    rolling = strategy.get("rollingUpdate")
    if rolling is not None and strategy["type"] == "Recreate":
        yield forbidden(
            "may not be specified when strategy `type` is 'Recreate'; if it is only a stored "
            "default, apply its values once and then remove them with the change of type",
            "rollingUpdate",
        )
    elif rolling and all(rolling.get(key) in _NOTHING for key in ("maxSurge", "maxUnavailable")):
        yield invalid("may not be 0 when `maxSurge` is 0", "rollingUpdate", "maxUnavailable")


def _daemon_set_strategy(strategy: Object) -> Iterator[Problem]:
    if strategy["type"] != "RollingUpdate":
        return
    rolling = strategy["rollingUpdate"]
    limits = fields(maxUnavailable=count_or_share, maxSurge=count_or_share)
    yield from (problem.under("rollingUpdate") for problem in limits(rolling))
    if (rolling["maxSurge"] in _NOTHING) == (rolling["maxUnavailable"] in _NOTHING):
        yield invalid("exactly one of maxSurge and maxUnavailable must be 0", "rollingUpdate")


def _budget(spec: Object) -> Iterator[Problem]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield invalid("minAvailable and maxUnavailable cannot be both set")


_CONTROLLER: list[Check] = [
    selection,
    _long_running,
    fields(replicas=non_negative, minReadySeconds=non_negative),
]
_HISTORY = fields(revisionHistoryLimit=non_negative)

CHECKS: dict[str, list[Check]] = {
    "apps.v1.DeploymentSpec": [*_CONTROLLER, _HISTORY, _deployment_spec],
    "apps.v1.DaemonSetSpec": [*_CONTROLLER, _HISTORY],
    "core.v1.ReplicationControllerSpec": [
        _replication_spec,
        fields(replicas=non_negative, minReadySeconds=non_negative),
    ],
    "apps.v1.ReplicaSetSpec": _CONTROLLER,
    "apps.v1.StatefulSetSpec": [
        *_CONTROLLER,
        fields(serviceName=lambda n: n and names.dns_label(n)),
    ],
    "apps.v1.DeploymentStrategy": [_deployment_strategy],
    "apps.v1.RollingUpdateDeployment": [
        fields(maxUnavailable=count_or_share, maxSurge=count_or_percent)
    ],
    "apps.v1.DaemonSetUpdateStrategy": [_daemon_set_strategy],
    "apps.v1.StatefulSetUpdateStrategy": [only_when("type", "RollingUpdate", "rollingUpdate")],
    "apps.v1.RollingUpdateStatefulSetStrategy": [fields(partition=non_negative)],
    "apps.v1.StatefulSetOrdinals": [fields(start=non_negative)],
    "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": [
        fields(whenDeleted=among("Retain", "Delete"), whenScaled=among("Retain", "Delete"))
    ],
    "policy.v1.PodDisruptionBudgetSpec": [
        _budget,
        fields(minAvailable=count_or_share, maxUnavailable=count_or_share),
    ],
}
