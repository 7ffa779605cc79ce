"""Checks on configuration, access and admission."""

import re
from collections.abc import Iterator

import orjson

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    absolute_path,
    among,
    between,
    fields,
    labels,
    needs,
    non_negative,
    one_of,
    port_number,
    positive,
    satisfying,
    unless_empty,
)
from diffs.merge.builtin.validation.containers import container_resources
from diffs.merge.openapi.formats import parse_bytes
from diffs.merge.problem import Problem, forbidden, invalid, required, unsupported
from diffs.model.values import Object, dig

_MAX_DATA_BYTES = 1024 * 1024
_MAX_PRIORITY = 1_000_000_000
_RBAC = "rbac.authorization.k8s.io"
webhook_url = satisfying(
    re.compile(r"(?i:https)://[^/?#@]+(/[^?#]*)?\??#?").fullmatch,
    "must be an https URL without a user, a query or a fragment",
)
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
        if key not in data or (key == "ssh-privatekey" and not data[key]):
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
        return isinstance(orjson.loads(text), dict | None)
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


def _priority(body: Object) -> Iterator[Problem]:
    name = body["metadata"].get("name", "")
    if name.startswith("system-"):
        if name not in ("system-cluster-critical", "system-node-critical"):
            yield forbidden("the prefix 'system-' is reserved", "metadata", "name")
    elif body["value"] > _MAX_PRIORITY:
        yield forbidden(f"a user defined priority is at most {_MAX_PRIORITY}", "value")


def _admission_policy(spec: Object) -> Iterator[Problem]:
    if not (spec.get("validations") or spec.get("auditAnnotations")):
        yield required("validations", detail="validations or auditAnnotations must have an item")


def _review_versions(webhook: Object) -> Iterator[Problem]:
    versions = webhook["admissionReviewVersions"]
    if len(set(versions)) < len(versions) or set(versions).isdisjoint({"v1", "v1beta1"}):
        yield invalid("must be distinct and include v1 or v1beta1", "admissionReviewVersions")


def _wildcards(rule: Object) -> Iterator[Problem]:
    for key in ("operations", "apiGroups", "apiVersions"):
        if "*" in rule.get(key, ()) and len(rule[key]) > 1:
            yield invalid("if '*' is present, must not specify others", key)
    # `*` does not cover a subresource, and the server overlooks what comes before it.
    plain = [name for name in rule.get("resources", ()) if "/" not in name]
    if "*" in plain and plain[-1] != "*":
        yield invalid("if '*' is present, must not specify others", "resources")


_ADMISSION_RULE: list[Check] = [
    _wildcards,
    needs("operations", "apiGroups", "apiVersions", "resources"),
    fields(scope=among("*", "Cluster", "Namespaced")),
]
_WEBHOOK: list[Check] = [
    fields(
        name=satisfying(lambda name: name.count(".") > 1, "should be a domain with three segments"),
        sideEffects=among("None", "NoneOnDryRun"),
        timeoutSeconds=between(1, 30),
        admissionReviewVersions=names.dns_1035_label,
    ),
    fields(name=lambda name: names.dns_subdomain(name.removesuffix("."))),
    _review_versions,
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
    "admissionregistration.v1.WebhookClientConfig": [
        one_of("url", "service"),
        fields(url=webhook_url),
    ],
    "admissionregistration.v1.ServiceReference": [
        fields(port=port_number, path=unless_empty(absolute_path))
    ],
    "admissionregistration.v1.RuleWithOperations": _ADMISSION_RULE,
    "admissionregistration.v1.NamedRuleWithOperations": _ADMISSION_RULE,
    "admissionregistration.v1.ValidatingAdmissionPolicySpec": [
        needs("matchConstraints"),
        _admission_policy,
    ],
    "admissionregistration.v1.ValidatingAdmissionPolicyBindingSpec": [
        needs("policyName", "validationActions"),
        fields(policyName=names.dns_subdomain),
    ],
    "admissionregistration.v1.ParamRef": [
        needs("parameterNotFoundAction"),
        one_of("name", "selector"),
        fields(name=names.path_segment, parameterNotFoundAction=among("Allow", "Deny")),
    ],
    "coordination.v1.LeaseSpec": [
        fields(leaseDurationSeconds=positive, leaseTransitions=non_negative)
    ],
    "scheduling.v1.PriorityClass": [_priority],
    "node.v1.RuntimeClass": [fields(handler=names.dns_label)],
    "node.v1.Scheduling": [labels("nodeSelector")],
    "node.v1.Overhead": [fields(podFixed=container_resources)],
}
