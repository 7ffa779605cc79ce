"""Checks on metadata and label selectors."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import Check, among, fields, labels
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.model.values import Object


def _annotations_and_owners(metadata: Object) -> Iterator[Problem]:
    for problem in names.annotation_problems(metadata.get("annotations")):
        yield problem.under("annotations")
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
    "meta.v1.ObjectMeta": [
        labels("labels"),
        _annotations_and_owners,
    ],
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
