"""Checks on CustomResourceDefinitions."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    exactly_when,
    fields,
    needs,
    satisfying,
    unique,
)
from diffs.merge.openapi import validate
from diffs.merge.openapi.patterns import is_invalid
from diffs.merge.problem import Problem, forbidden, invalid, required
from diffs.model.values import Object, as_map


def _definition(crd: Object) -> Iterator[Problem]:
    spec = crd["spec"]
    if crd["metadata"].get("name") != f"{spec['names']['plural']}.{spec['group']}":
        yield invalid('must be spec.names.plural+"."+spec.group', "metadata", "name")
    if sum(version["storage"] for version in spec["versions"] or ()) != 1:
        yield invalid("must have exactly one version marked as storage version", "spec", "versions")


def _schema(schema: Object) -> Iterator[Problem]:
    if "pattern" in schema and is_invalid(schema["pattern"]):
        yield invalid("must be a valid regular expression", "pattern")
    if schema.get("type") == "array" and "items" not in schema:
        yield required("items", detail="must be specified")
    if schema.get("uniqueItems"):
        yield forbidden("uniqueItems cannot be set to true", "uniqueItems")
    if schema.get("x-kubernetes-list-type") == "map":
        yield from needs("x-kubernetes-list-map-keys")(schema)
    for name, child in as_map(schema.get("properties")).items():
        untyped = ("type", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields")
        if "type" in schema and child.keys().isdisjoint(untyped):
            yield required("properties", name, "type", detail="must not be empty")
    if schema.get("default") is not None and "x-kubernetes-embedded-resource" not in schema:
        yield from (
            problem.under("default") for problem in validate(schema["default"], schema).problems
        )


_SCHEMA: list[Check] = [
    fields(type=among("array", "boolean", "integer", "number", "object", "string")),
    _schema,
]

CHECKS: dict[str, list[Check]] = {
    "apiextensions.v1.CustomResourceDefinition": [_definition],
    "apiextensions.v1.CustomResourceDefinitionSpec": [
        fields(
            scope=among("Cluster", "Namespaced"),
            group=satisfying(lambda group: "." in group, "should be a domain with a dot"),
        ),
        unique("name", "versions"),
    ],
    "apiextensions.v1.CustomResourceDefinitionNames": [
        fields(
            plural=names.dns_1035_label,
            singular=names.dns_1035_label,
            shortNames=names.dns_1035_label,
        )
    ],
    "apiextensions.v1.CustomResourceDefinitionVersion": [
        needs("schema"),
        fields(name=names.dns_1035_label),
    ],
    "apiextensions.v1.CustomResourceValidation": [needs("openAPIV3Schema")],
    "apiextensions.v1.CustomResourceConversion": [
        fields(strategy=among("None", "Webhook")),
        exactly_when("strategy", "Webhook", "webhook"),
    ],
    "apiextensions.v1.JSONSchemaProps": _SCHEMA,
    "apiextensions.v1.JSONSchemaPropsOrArray": _SCHEMA,
    "apiextensions.v1.JSONSchemaPropsOrBool": _SCHEMA,
}
