"""Checks on controllers of pods, their autoscalers and their disruption budgets."""

import re
from collections.abc import Iterator
from math import inf
from zoneinfo import ZoneInfo

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    between,
    count_or_percent,
    count_or_share,
    domain_prefixed,
    exactly_when,
    fields,
    needs,
    non_negative,
    one_of,
    only_when,
    positive,
    satisfying,
)
from diffs.merge.builtin.validation.metadata import selects
from diffs.merge.problem import Problem, forbidden, invalid, required, unsupported
from diffs.merge.quantity import parse_quantity
from diffs.model.values import Object, dig

_CRON_WORDS = {"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}
_CRON_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 6, "sun mon tue wed thu fri sat"),
)
_CRON_RANGE = re.compile(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9]\d*)?", re.ASCII)
_CRON_INTERVAL = re.compile(r"@every [-+]?(?:0|(?:[0-9.]++(?:[nuµμm]?s|m|h))++)")
_NOTHING = (0, "0%")
_METRIC_SOURCES = ("Object", "Pods", "Resource", "ContainerResource", "External")


def _selection(spec: Object) -> Iterator[Problem]:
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
        yield from _selection(spec | {"selector": {"matchLabels": spec["selector"]}})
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


def _job_spec(spec: Object) -> Iterator[Problem]:
    policy = spec["template"]["spec"]["restartPolicy"]
    allowed = ["Never"] if "podFailurePolicy" in spec else ["OnFailure", "Never"]
    if policy not in allowed:
        yield unsupported(policy, allowed, "template", "spec", "restartPolicy")
    if spec.get("completionMode") == "Indexed" and "completions" not in spec:
        yield required("completions", detail="when completion mode is Indexed")
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        yield required("backoffLimitPerIndex", detail="when maxFailedIndexes is specified")
    if spec.get("maxFailedIndexes", 0) > spec.get("completions", inf):
        yield invalid("must be less than or equal to completions", "maxFailedIndexes")
    if "podFailurePolicy" in spec and spec.get("podReplacementPolicy", "Failed") != "Failed":
        yield unsupported(spec["podReplacementPolicy"], ["Failed"], "podReplacementPolicy")


def _failure_rules(spec: Object) -> Iterator[Problem]:
    pod = spec["template"]["spec"]
    known = [c["name"] for key in ("containers", "initContainers") for c in pod.get(key) or ()]
    for index, rule in enumerate(dig(spec, "podFailurePolicy", "rules") or ()):
        path = ("podFailurePolicy", "rules", index, "onExitCodes")
        if rule["action"] == "FailIndex" and "backoffLimitPerIndex" not in spec:
            yield invalid("requires the backoffLimitPerIndex to be set", *path[:-1], "action")
        codes = rule.get("onExitCodes", {})
        values = codes.get("values") or []
        if codes.get("containerName") not in (None, *known):
            yield invalid("must name a container of the template", *path, "containerName")
        if codes.get("operator") == "In" and 0 in values:
            yield invalid("must not be 0 for the In operator", *path, "values")
        if values != sorted(set(values)):
            yield invalid("must be ordered and distinct", *path, "values")


def _job(job: Object) -> Iterator[Problem]:
    spec = job["spec"]
    if "selector" in spec:
        yield from (problem.under("spec") for problem in _selection(spec))
    elif spec["manualSelector"]:
        yield required("spec", "selector")
    keys = dig(spec, "selector", "matchLabels") or ()
    if not spec["manualSelector"] and not all(key.endswith("controller-uid") for key in keys):
        yield invalid("`selector` not auto-generated; set manualSelector", "spec", "selector")
    if spec["completionMode"] == "Indexed" and spec.get("completions"):
        last_host = f"{job['metadata'].get('name', 'a')}-{spec['completions'] - 1}"
        if names.dns_label(last_host):
            yield invalid("with an index added, must be a DNS label", "metadata", "name")


def _cron_job(job: Object) -> Iterator[Problem]:
    if len(job["metadata"].get("name", "")) > 52:
        yield invalid("must be no more than 52 characters", "metadata", "name")
    template = job["spec"]["jobTemplate"]["spec"]
    if "selector" in template or template.get("manualSelector"):
        yield invalid(
            "`selector` will be auto-generated", "spec", "jobTemplate", "spec", "selector"
        )


def _is_time_zone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _is_schedule(text: str) -> bool:
    if text.startswith("@"):
        return text in _CRON_WORDS or _CRON_INTERVAL.fullmatch(text) is not None
    parts = text.lower().split()
    return len(parts) == len(_CRON_FIELDS) and all(
        _is_cron_range(item, *field)
        for part, field in zip(parts, _CRON_FIELDS, strict=True)
        for item in part.split(",")
        if item
    )


def _is_cron_range(text: str, low: int, high: int, words: str) -> bool:
    match = _CRON_RANGE.fullmatch(text)
    if match is None:
        return False
    numbers = {word: number for number, word in enumerate(words.split(), low)}
    ends = [int(end) if end.isdecimal() else numbers.get(end, -1) for end in match.groups() if end]
    return [low, *ends, high] == sorted([low, *ends, high])


def _replica_range(spec: Object) -> Iterator[Problem]:
    if spec["maxReplicas"] < spec["minReplicas"]:
        yield invalid("must be greater than or equal to `minReplicas`", "maxReplicas")


def _scale_target(spec: Object) -> Iterator[Problem]:
    target = spec["scaleTargetRef"]
    if "/" not in target.get("apiVersion", "") and target["kind"] != "ReplicationController":
        yield invalid("apiVersion must specify API group", "scaleTargetRef", "apiVersion")


def _resource_target(source: Object) -> Iterator[Problem]:
    if len(source["target"].keys() & {"averageUtilization", "averageValue"}) != 1:
        yield required("target", detail="must set one of averageUtilization and averageValue")


def _value_target(source: Object) -> Iterator[Problem]:
    if source["target"].keys().isdisjoint({"value", "averageValue"}):
        yield required("target", detail="must set either a target value or averageValue")


def _average_target(source: Object) -> list[Problem]:
    return [] if "averageValue" in source["target"] else [required("target", "averageValue")]


def _external_target(source: Object) -> Iterator[Problem]:
    if {"value", "averageValue"} <= source["target"].keys():
        yield forbidden("may not be set together with averageValue", "target", "value")


def _positive_amount(amount: str) -> str | None:
    return None if (parse_quantity(amount) or 0) > 0 else "must be positive"


def _budget(spec: Object) -> Iterator[Problem]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield invalid("minAvailable and maxUnavailable cannot be both set")


_CONTROLLER: list[Check] = [
    _selection,
    _long_running,
    fields(replicas=non_negative, minReadySeconds=non_negative),
]
_HISTORY = fields(revisionHistoryLimit=non_negative)
_AUTOSCALER: list[Check] = [
    fields(minReplicas=positive, maxReplicas=positive, targetCPUUtilizationPercentage=positive),
    _replica_range,
    _scale_target,
]
_REFERENCE = fields(kind=names.path_segment, name=names.path_segment)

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
    "batch.v1.Job": [_job],
    "batch.v1.JobSpec": [
        _job_spec,
        _failure_rules,
        only_when(
            "completionMode", "Indexed", "backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"
        ),
        fields(
            parallelism=non_negative,
            completions=non_negative,
            activeDeadlineSeconds=non_negative,
            backoffLimit=non_negative,
            ttlSecondsAfterFinished=non_negative,
            managedBy=domain_prefixed,
        ),
    ],
    "batch.v1.PodFailurePolicyRule": [one_of("onExitCodes", "onPodConditions")],
    "batch.v1.PodFailurePolicyOnPodConditionsPattern": [
        fields(type=names.qualified_name, status=among("True", "False", "Unknown"))
    ],
    "batch.v1.CronJob": [_cron_job],
    "batch.v1.CronJobSpec": [
        fields(
            schedule=satisfying(_is_schedule, "must be a cron schedule of five fields"),
            timeZone=satisfying(_is_time_zone, "unknown time zone"),
            startingDeadlineSeconds=non_negative,
            successfulJobsHistoryLimit=non_negative,
            failedJobsHistoryLimit=non_negative,
        )
    ],
    "autoscaling.v1.HorizontalPodAutoscalerSpec": _AUTOSCALER,
    "autoscaling.v2.HorizontalPodAutoscalerSpec": _AUTOSCALER,
    "autoscaling.v1.CrossVersionObjectReference": [_REFERENCE],
    "autoscaling.v2.CrossVersionObjectReference": [_REFERENCE],
    "autoscaling.v2.MetricIdentifier": [fields(name=names.path_segment)],
    "autoscaling.v2.MetricSpec": [
        fields(type=among(*_METRIC_SOURCES)),
        *(exactly_when("type", name, name[0].lower() + name[1:]) for name in _METRIC_SOURCES),
    ],
    "autoscaling.v2.MetricTarget": [
        fields(type=among("Utilization", "Value", "AverageValue"), averageUtilization=positive),
        fields(value=_positive_amount, averageValue=_positive_amount),
    ],
    "autoscaling.v2.ResourceMetricSource": [_resource_target],
    "autoscaling.v2.ContainerResourceMetricSource": [
        _resource_target,
        fields(container=names.dns_label),
    ],
    "autoscaling.v2.PodsMetricSource": [_average_target],
    "autoscaling.v2.ObjectMetricSource": [_value_target],
    "autoscaling.v2.ExternalMetricSource": [_value_target, _external_target],
    "autoscaling.v2.HPAScalingRules": [
        fields(
            stabilizationWindowSeconds=between(0, 3600),
            selectPolicy=among("Max", "Min", "Disabled"),
        )
    ],
    "autoscaling.v2.HPAScalingPolicy": [
        fields(type=among("Pods", "Percent"), value=positive, periodSeconds=between(1, 1800))
    ],
    "policy.v1.PodDisruptionBudgetSpec": [
        _budget,
        fields(minAvailable=count_or_share, maxUnavailable=count_or_share),
    ],
}
