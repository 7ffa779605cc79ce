"""Checks on configuration, access, storage and API extensions."""

from collections.abc import Iterator

import orjson

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    among,
    between,
    exactly_when,
    fields,
    needs,
    one_of,
    port_number,
    satisfying,
    unique,
)
from diffs.merge.openapi.formats import parse_bytes
from diffs.merge.openapi.keywords import compile_pattern
from diffs.merge.problem import Problem, forbidden, invalid, required, unsupported
from diffs.model.values import Object, as_map, dig

_MAX_DATA_BYTES = 1024 * 1024
_RBAC = "rbac.authorization.k8s.io"
_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
}


def _data(body: Object) -> Iterator[Problem]:
    size = 0
    for field in ("data", "binaryData"):
        encoded = field == "binaryData" or body["kind"] == "Secret"
        for key, text in body.get(field, {}).items():
            size += len(text.rstrip("=")) * 3 // 4 if encoded else len(text.encode())
            if fault := names.data_key(key):
                yield invalid(fault, field, key)
            elif field == "data" and key in body.get("binaryData", ()):
                yield invalid("duplicate of key present in binaryData", field, key)
    if size > _MAX_DATA_BYTES:
        yield Problem(("data",), f"Too long: may not be more than {_MAX_DATA_BYTES} bytes")


def _secret(secret: Object) -> Iterator[Problem]:
    data, kind = secret.get("data", {}), secret["type"]
    for key in _SECRET_KEYS.get(kind, ()):
        if key not in data:
            yield required("data", key)
        elif key.startswith(".docker") and not _is_json_object(parse_bytes(data[key])):
            yield invalid("must be a JSON object", "data", key)
    if kind == "kubernetes.io/basic-auth" and data.keys().isdisjoint({"username", "password"}):
        yield required("data", "username")
    account = ("metadata", "annotations", "kubernetes.io/service-account.name")
    if kind == "kubernetes.io/service-account-token" and not dig(secret, *account):
        yield required(*account)


def _is_json_object(text: bytes) -> bool:
    try:
        return isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False


def _policy_rule(rule: Object) -> Iterator[Problem]:
    if "nonResourceURLs" not in rule:
        yield from needs("apiGroups", "resources")(rule)
    elif not rule.keys().isdisjoint({"apiGroups", "resources", "resourceNames"}):
        yield invalid("rules cannot apply to both resources and URLs", "nonResourceURLs")


def _role(role: Object) -> Iterator[Problem]:
    for index, rule in enumerate(role["rules"] or ()):
        if "nonResourceURLs" in rule:
            yield invalid(
                "namespaced rules cannot apply to URLs", "rules", index, "nonResourceURLs"
            )


def _cluster_binding(binding: Object) -> Iterator[Problem]:
    if binding["roleRef"]["kind"] == "Role":
        yield unsupported("Role", ["ClusterRole"], "roleRef", "kind")
    for index, subject in enumerate(binding.get("subjects", ())):
        if subject["kind"] == "ServiceAccount" and "namespace" not in subject:
            yield required("subjects", index, "namespace")


def _subject(subject: Object) -> Iterator[Problem]:
    is_account = subject["kind"] == "ServiceAccount"
    group = "" if is_account else _RBAC
    if subject.get("apiGroup", "") != group:
        yield unsupported(subject.get("apiGroup", ""), [group], "apiGroup")
    if is_account:
        yield from fields(name=names.dns_subdomain)(subject)


def _definition(crd: Object) -> Iterator[Problem]:
    spec = crd["spec"]
    if crd["metadata"].get("name") != f"{spec['names']['plural']}.{spec['group']}":
        yield invalid('must be spec.names.plural+"."+spec.group', "metadata", "name")
    if sum(version["storage"] for version in spec["versions"] or ()) != 1:
        yield invalid("must have exactly one version marked as storage version", "spec", "versions")


def _schema(schema: Object) -> Iterator[Problem]:
    if "pattern" in schema and compile_pattern(schema["pattern"]) is None:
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
        yield from (p.under("properties", name) for check in _SCHEMA for p in check(child))


_SCHEMA: list[Check] = [
    fields(type=among("array", "boolean", "integer", "number", "object", "string")),
    _schema,
]
_ADMISSION_RULE: list[Check] = [
    needs("operations", "apiGroups", "apiVersions", "resources"),
    fields(scope=among("*", "Cluster", "Namespaced")),
]
_WEBHOOK: list[Check] = [
    fields(
        name=satisfying(lambda name: name.count(".") > 1, "should be a domain with three segments"),
        sideEffects=among("None", "NoneOnDryRun"),
        timeoutSeconds=between(1, 30),
    )
]

CHECKS: dict[str, list[Check]] = {
    "core.v1.ConfigMap": [_data],
    "core.v1.Secret": [_data, _secret],
    "rbac.v1.PolicyRule": [_policy_rule],
    "rbac.v1.AggregationRule": [needs("clusterRoleSelectors")],
    "rbac.v1.Role": [_role],
    "rbac.v1.ClusterRoleBinding": [_cluster_binding],
    "rbac.v1.RoleRef": [
        fields(apiGroup=among(_RBAC), kind=among("Role", "ClusterRole"), name=names.path_segment)
    ],
    "rbac.v1.Subject": [fields(kind=among("ServiceAccount", "User", "Group")), _subject],
    "admissionregistration.v1.MutatingWebhook": _WEBHOOK,
    "admissionregistration.v1.ValidatingWebhook": _WEBHOOK,
    "admissionregistration.v1.WebhookClientConfig": [one_of("url", "service")],
    "admissionregistration.v1.ServiceReference": [fields(port=port_number)],
    "admissionregistration.v1.RuleWithOperations": _ADMISSION_RULE,
    "admissionregistration.v1.NamedRuleWithOperations": _ADMISSION_RULE,
    "admissionregistration.v1.ValidatingAdmissionPolicySpec": [needs("matchConstraints")],
    "admissionregistration.v1.ValidatingAdmissionPolicyBindingSpec": [
        needs("policyName", "validationActions"),
        fields(policyName=names.dns_subdomain),
    ],
    "admissionregistration.v1.ParamRef": [
        needs("parameterNotFoundAction"),
        one_of("name", "selector"),
        fields(name=names.path_segment, parameterNotFoundAction=among("Allow", "Deny")),
    ],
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
}
