"""Checks on Jobs and CronJobs."""

import re
from collections.abc import Iterator
from math import inf

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    domain_prefixed,
    fields,
    non_negative,
    one_of,
    only_when,
    satisfying,
)
from diffs.merge.builtin.validation.workloads import selection
from diffs.merge.problem import Problem, invalid, required, unsupported
from diffs.model.lazy_regex import lazy
from diffs.model.values import Object, dig

_CRON_WORDS = {"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}
_CRON_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 6, "sun mon tue wed thu fri sat"),
)
_CRON_RANGE = lazy(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9]\d*)?", re.ASCII)
_CRON_INTERVAL = lazy(r"@every [-+]?(?:0|(?:[0-9.]++(?:[nuµμm]?s|m|h))++)")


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
        yield from (problem.under("spec") for problem in selection(spec))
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
    from zoneinfo import ZoneInfo  # Slow to import.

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


CHECKS: dict[str, list[Check]] = {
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
}
