"""Validates the metadata, rollout and health check settings of classes, topologies and groups."""

import re
from collections.abc import Iterator

from diffs.expand.cluster_api.api.fields import annotations_of, count, keys, labels_of
from diffs.merge.names import annotation_problems, label_problems
from diffs.merge.problem import Problem, invalid
from diffs.model.paths import Path
from diffs.model.values import Object, dig

_UPDATE = keys("rollout.strategy.rollingUpdate")
_LIMITS = ((*_UPDATE, "maxSurge"), (*_UPDATE, "maxUnavailable"))
_IN_FLIGHT = keys("remediation.maxInFlight")
_UNHEALTHY = keys("remediation.triggerIf.unhealthyLessThanOrEqualTo")
_STARTUP = keys("checks.nodeStartupTimeoutSeconds")
_PERCENTAGE = re.compile(r"[+-]?[0-9]+%\Z")
_MIN_STARTUP_SECONDS = 30


def section_problems(section: Object, path: Path) -> Iterator[Problem]:
    """Validate the control plane or worker section of a class or a topology."""
    for field, problems in (
        ("labels", label_problems(labels_of(section))),
        ("annotations", annotation_problems(annotations_of(section))),
    ):
        yield from (problem.under(*path, "metadata", field) for problem in problems)
    yield from rollout_problems(section, path)
    if isinstance(check := section.get("healthCheck"), dict):
        yield from health_check_problems(check, (*path, "healthCheck"))


def rollout_problems(spec: Object, path: Path) -> Iterator[Problem]:
    yield from _share_problems(spec, path, *_LIMITS, _IN_FLIGHT)
    if all(count(spec, *limit) == 0 for limit in _LIMITS):
        yield invalid("maxUnavailable and maxSurge cannot both be 0", *path, *_UPDATE)


def health_check_problems(spec: Object, path: Path) -> Iterator[Problem]:
    yield from _share_problems(spec, path, _UNHEALTHY, _IN_FLIGHT)
    if (seconds := count(spec, *_STARTUP)) and seconds < _MIN_STARTUP_SECONDS:
        yield invalid(f"must be 0, or at least {_MIN_STARTUP_SECONDS} seconds", *path, *_STARTUP)


def _share_problems(spec: Object, path: Path, *fields: tuple[str, ...]) -> Iterator[Problem]:
    for field in fields:
        if isinstance(value := dig(spec, *field), str) and not _PERCENTAGE.match(value):
            yield invalid("must be a number or a percentage", *path, *field)
