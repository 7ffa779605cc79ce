"""Checks on HorizontalPodAutoscalers."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    between,
    exactly_when,
    fields,
    positive,
)
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.merge.quantity import parse_quantity
from diffs.model.values import Object

_METRIC_SOURCES = ("Object", "Pods", "Resource", "ContainerResource", "External")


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


_AUTOSCALER: list[Check] = [
    fields(minReplicas=positive, maxReplicas=positive, targetCPUUtilizationPercentage=positive),
    _replica_range,
    _scale_target,
]
_REFERENCE = fields(kind=names.path_segment, name=names.path_segment)

CHECKS: dict[str, list[Check]] = {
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
}
