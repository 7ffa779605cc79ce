"""Checks on metadata and label selectors."""

import re
from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import Check, among, fields, labels, satisfying
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.model.values import Object

_POD_SECURITY = {
    f"pod-security.kubernetes.io/{mode}{suffix}": rule
    for mode in ("enforce", "audit", "warn")
    for suffix, rule in (
        ("", among("privileged", "baseline", "restricted")),
        (
            "-version",
            satisfying(re.compile(r"latest|v1\.(0|[1-9]\d*)").fullmatch, "must be latest or v1.x"),
        ),
    )
}


def _labels_and_annotations(metadata: Object) -> Iterator[Problem]:
    yield from labels("labels")(metadata)
    for problem in names.annotation_problems(metadata.get("annotations")):
        yield problem.under("annotations")


def _template(template: Object) -> list[Problem]:
    return [p.under("metadata") for p in _labels_and_annotations(template.get("metadata", {}))]


def _pod_security(namespace: Object) -> list[Problem]:
    found = fields(**_POD_SECURITY)(namespace["metadata"].get("labels", {}))
    return [problem.under("metadata", "labels") for problem in found]


def _owners(metadata: Object) -> Iterator[Problem]:
    if sum(owner.get("controller", False) for owner in metadata.get("ownerReferences", ())) > 1:
        yield invalid("only one reference can have controller set to true", "ownerReferences")


def standard_finalizer(name: str) -> str | None:
    if "/" not in name and name not in ("kubernetes", "orphan", "foregroundDeletion"):
        return "name is neither a standard finalizer name nor is it fully qualified"
    return names.qualified_name(name)


def requirement_values(requirement: Object) -> Iterator[Problem]:
    operator, values = requirement["operator"], requirement.get("values")
    if operator in ("In", "NotIn") and not values:
        yield required("values", detail="must be specified when `operator` is 'In' or 'NotIn'")
    if operator in ("Exists", "DoesNotExist") and values:
        yield forbidden(
            "may not be specified when `operator` is 'Exists' or 'DoesNotExist'", "values"
        )
    if operator in ("Gt", "Lt") and len(values or ()) != 1:
        yield required("values", detail="must be a single value when `operator` is 'Lt' or 'Gt'")


def selects(selector: Object, given: Object) -> bool:
    def holds(requirement: Object) -> bool:
        key, operator = requirement["key"], requirement["operator"]
        if operator in ("In", "NotIn"):
            return (given.get(key) in requirement.get("values", ())) == bool(operator == "In")
        return (key in given) == bool(operator == "Exists")

    exact = selector.get("matchLabels", {}).items() <= given.items()
    return exact and all(map(holds, selector.get("matchExpressions", ())))


CHECKS: dict[str, list[Check]] = {
    "meta.v1.ObjectMeta": [_labels_and_annotations, _owners],
    "core.v1.PodTemplateSpec": [_template],
    "core.v1.PersistentVolumeClaimTemplate": [_template],
    "resource.v1.ResourceClaimTemplateSpec": [_template],
    "core.v1.Namespace": [_pod_security],
    "core.v1.NamespaceSpec": [fields(finalizers=standard_finalizer)],
    "meta.v1.LabelSelector": [labels("matchLabels")],
    "meta.v1.LabelSelectorRequirement": [
        fields(
            key=names.qualified_name,
            operator=among("In", "NotIn", "Exists", "DoesNotExist"),
            values=names.label_value,
        ),
        requirement_values,
    ],
}
