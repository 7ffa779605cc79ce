"""Checks on CustomResourceDefinitions."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    Rule,
    among,
    exactly_when,
    fields,
    needs,
    one_of,
    only_when,
    satisfying,
    unique,
)
from diffs.merge.builtin.validation.cluster import webhook_url
from diffs.merge.openapi import ValidationBudget, validate
from diffs.merge.openapi.patterns import is_invalid
from diffs.merge.openapi.structure import EMBEDDED, PRESERVE
from diffs.merge.problem import Problem, forbidden, invalid, quoted, required
from diffs.merge.write import Write
from diffs.model.paths import Path
from diffs.model.values import Object, as_map, dig

_INT_OR_STRING = "x-kubernetes-int-or-string"
_LIST_TYPE = "x-kubernetes-list-type"
_LIST_KEYS = "x-kubernetes-list-map-keys"
_MAP_TYPE = "x-kubernetes-map-type"
_EITHER_TYPE = [{"type": "integer"}, {"type": "string"}]
_UNSUPPORTED = ("$ref", "definitions", "dependencies", "id", "patternProperties", "uniqueItems")


def _definition(crd: Object) -> Iterator[Problem]:
    spec = crd["spec"]
    if crd["metadata"].get("name") != f"{spec['names']['plural']}.{spec['group']}":
        yield invalid('must be spec.names.plural+"."+spec.group', "metadata", "name")
    if sum(version["storage"] for version in spec["versions"] or ()) != 1:
        yield invalid("must have exactly one version marked as storage version", "spec", "versions")


def _approval(crd: Object) -> Iterator[Problem]:
    path = ("metadata", "annotations", "api-approved.kubernetes.io")
    is_protected = f".{crd['spec']['group']}".endswith((".k8s.io", ".kubernetes.io"))
    if is_protected and not dig(crd, *path):
        yield required(*path, detail="a protected group must have this annotation")


def schema_problems(write: Write) -> list[Problem]:
    """The schemas must be structural. A fault that the stored CRD already has is excused."""
    problems = list(_versions(write.new, write.admission.budget))
    excused = set(_versions(write.old, write.admission.budget)) if problems else ()
    return [problem for problem in problems if problem not in excused]


def _versions(crd: Object | None, budget: ValidationBudget) -> Iterator[Problem]:
    for index, version in enumerate(dig(crd, "spec", "versions") or ()):
        if (root := dig(version, "schema", "openAPIV3Schema")) is not None:
            path = ("spec", "versions", index, "schema", "openAPIV3Schema")
            yield from (p.under(*path) for p in (*_root(root), *_structure(root, budget)))


def _root(schema: Object) -> Iterator[Problem]:
    if schema.get("type", "object") != "object":
        yield invalid("must be object at the root", "type")
    metadata = as_map(dig(schema, "properties", "metadata"))
    inside = as_map(metadata.get("properties")).keys() - {"name", "generateName"}
    if inside or "description" in metadata:
        yield forbidden("may specify only name and generateName", "properties", "metadata")


def _structure(schema: Object, budget: ValidationBudget) -> Iterator[Problem]:
    if "type" not in schema and not (schema.get(_INT_OR_STRING) or schema.get(PRESERVE)):
        yield required("type", detail="must not be empty")
    if schema.get("type") == "array" and "items" not in schema:
        yield required("items", detail="must be specified")
    if schema.get(EMBEDDED) and not (schema.get(PRESERVE) or "properties" in schema):
        yield required("properties", detail=f"must not be empty without {PRESERVE}")
    if schema.get("default") is not None and EMBEDDED not in schema:
        verdict = validate(schema["default"], schema, budget=budget)
        yield from (problem.under("default") for problem in verdict.problems)
    yield from _branches(schema)
    for path, child in _children(schema):
        yield from (problem.under(*path) for problem in _structure(child, budget))


def _children(schema: Object) -> Iterator[tuple[Path, Object]]:
    for name, child in as_map(schema.get("properties")).items():
        yield ("properties", name), child
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield (key,), schema[key]


def _branches(schema: Object) -> Iterator[Problem]:
    """A branch only adds conditions. It may not say what a value is."""
    for key in ("allOf", "anyOf", "oneOf"):
        branches = schema.get(key, ())
        for index, branch in enumerate(branches if branches != _EITHER_TYPE else ()):
            for path, part in (((), branch), *_children(branch)):
                for word in sorted(part.keys() & {"type", "description", "default"}):
                    yield forbidden("must be empty to be structural", key, index, *path, word)


def _keywords(schema: Object) -> Iterator[Problem]:
    if "pattern" in schema and is_invalid(schema["pattern"]):
        yield invalid("must be a valid regular expression", "pattern")
    yield from (forbidden("is not supported", key) for key in _UNSUPPORTED if schema.get(key))
    if schema.get(PRESERVE) is False:
        yield invalid("must be true or undefined", PRESERVE)
    if "properties" in schema and schema.get("additionalProperties", True) is not True:
        yield forbidden("may not be specified together with properties", "additionalProperties")


def _list_keys(schema: Object) -> Iterator[Problem]:
    items, list_type = as_map(schema.get("items")), schema.get(_LIST_TYPE)
    if list_type == "set" and items.get("type") == "object" and items.get(_MAP_TYPE) != "atomic":
        yield invalid("must be atomic as the item of a set", "items", _MAP_TYPE)
    if list_type == "map":
        yield from needs(_LIST_KEYS)(schema)
        for name in schema.get(_LIST_KEYS, ()):
            key = dig(items, "properties", name)
            if key is None or not ("default" in key or name in items.get("required", ())):
                detail = f"{quoted(name)}: must be a property that is required or has a default"
                yield invalid(detail, _LIST_KEYS)


def _under(root: str) -> Rule:
    return satisfying(lambda path: path.startswith(root), f"must be a JSON path under {root}")


_SCHEMA: list[Check] = [
    fields(type=among("array", "boolean", "integer", "number", "object", "string")),
    fields(**{_LIST_TYPE: among("atomic", "set", "map"), _MAP_TYPE: among("atomic", "granular")}),
    only_when("type", "array", _LIST_TYPE),
    only_when("type", "object", _MAP_TYPE),
    _keywords,
    _list_keys,
]

CHECKS: dict[str, list[Check]] = {
    "apiextensions.v1.CustomResourceDefinition": [_definition, _approval],
    "apiextensions.v1.CustomResourceDefinitionSpec": [
        fields(
            scope=among("Cluster", "Namespaced"),
            group=satisfying(lambda group: "." in group, "should be a domain with a dot"),
            preserveUnknownFields=satisfying(lambda kept: not kept, f"use {PRESERVE} instead"),
        ),
        unique("name", "versions"),
    ],
    "apiextensions.v1.CustomResourceDefinitionNames": [
        fields(
            kind=lambda kind: names.dns_1035_label(kind.lower()),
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
    "apiextensions.v1.WebhookConversion": [needs("clientConfig")],
    "apiextensions.v1.WebhookClientConfig": [one_of("url", "service"), fields(url=webhook_url)],
    "apiextensions.v1.CustomResourceColumnDefinition": [
        fields(type=among("boolean", "date", "integer", "number", "string"), jsonPath=_under("."))
    ],
    "apiextensions.v1.CustomResourceSubresourceScale": [
        fields(specReplicasPath=_under(".spec."), statusReplicasPath=_under(".status."))
    ],
    "apiextensions.v1.JSONSchemaProps": _SCHEMA,
    "apiextensions.v1.JSONSchemaPropsOrArray": _SCHEMA,
    "apiextensions.v1.JSONSchemaPropsOrBool": _SCHEMA,
}
