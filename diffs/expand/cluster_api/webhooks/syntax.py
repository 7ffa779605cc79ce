"""The forms of Kubernetes names and labels."""

import re
from collections.abc import Iterator

from diffs.expand.cluster_api.api.fields import annotations_of, labels_of
from diffs.merge.names import annotation_problems, label_problems
from diffs.merge.problem import Problem
from diffs.model.paths import Path
from diffs.model.values import Object

_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?\Z", re.ASCII)
_DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,251}[a-z0-9])?\Z")


def is_label_value(value: object) -> bool:
    return isinstance(value, str) and bool(_LABEL_VALUE.match(value))


def is_subdomain(name: str) -> bool:
    return all(_DNS_LABEL.match(part) for part in name.split("."))


def metadata_problems(section: Object, path: Path) -> Iterator[Problem]:
    for field, problems in (
        ("labels", label_problems(labels_of(section))),
        ("annotations", annotation_problems(annotations_of(section))),
    ):
        yield from (problem.under(*path, "metadata", field) for problem in problems)
