"""Lost data, removed protections, and access or exposure that only metadata changes."""

import pytest

from diffs.planning.planner import Planner
from diffs.report.document import dump
from tests.support.consequences import (
    RBAC,
    annotated,
    cluster_role,
    found,
    service,
    stateful_set,
    with_spec,
)
from tests.support.objects import config_map, named, one_change, secret
from tests.support.plans import inputs_of, plan_of

EMPTY, UNPROTECTED = ["high volumes-left-behind"], ["high protection-removed"]
NARROWED, EXPOSED = ["high definition-narrowed"], ["high exposed"]
DEPLOYED, REINSTALLED = ["high deployed-objects-deleted"], ["high release-reinstalled"]
TEXT = {"type": "string"}
FINALIZER = ["resources-finalizer.argocd.argoproj.io"]
VIEW = {f"{RBAC}/aggregate-to-view": "true"}
AWS = "service.beta.kubernetes.io/aws-load-balancer-"


def in_namespace(body, namespace):
    return body | {"metadata": body["metadata"] | {"namespace": namespace}}


def fields(**properties):
    return {"type": "object", "properties": properties}


def definition(spec, *others, status=None):
    schema = {"openAPIV3Schema": fields(spec=spec, status=status or fields())}
    versions = [
        {"name": name, "served": True, "storage": name == "v1", "schema": schema}
        for name in ("v1", *others)
    ]
    names = {"kind": "Widget", "plural": "widgets"}
    body = {"group": "example.org", "scope": "Namespaced", "names": names, "versions": versions}
    kind = "CustomResourceDefinition"
    return named("apiextensions.k8s.io/v1", kind, "widgets.example.org", spec=body)


def bucket(provider=None, **spec):
    return named(
        "s3.aws.upbound.io/v1beta1", "Bucket", "b", spec={"forProvider": provider or {}, **spec}
    )


def package(kind, version="v1"):
    spec = {"package": f"example.com/provider-aws-s3:{version}"}
    return named("pkg.crossplane.io/v1", kind, "s3", spec=spec)


def release(**spec):
    return named("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", spec=spec)


def kustomization(**spec):
    return named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec=spec)


def application(**metadata):
    return named("argoproj.io/v1alpha1", "Application", "a", spec={}) | {
        "metadata": {"name": "a", **metadata}
    }


def balancer(**marks):
    return annotated(with_spec(service(), type="LoadBalancer"), **marks)


def marked(key, value):
    return annotated(config_map(), **{key: value})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (stateful_set(), stateful_set("db-east", image="example.com/db:2"), EMPTY),
        (stateful_set(), in_namespace(stateful_set(), "other"), EMPTY),
        (stateful_set(), stateful_set("queue", image="example.com/queue:1"), []),
        (
            stateful_set(whenScaled="Delete"),
            stateful_set(replicas=1, whenScaled="Delete"),
            ["critical volume-deleted"],
        ),
        (
            stateful_set(whenScaled="Delete"),
            with_spec(stateful_set(whenScaled="Delete"), ordinals={"start": 1}),
            ["critical volume-deleted"],
        ),
        (stateful_set(whenScaled="Delete"), stateful_set(replicas=4, whenScaled="Delete"), []),
        (stateful_set(), stateful_set(replicas=1), []),
        # Definitions and packages.
        (definition(fields(a=TEXT, b=TEXT)), definition(fields(a=TEXT)), NARROWED),
        (
            definition({"type": "array", "items": fields(a=TEXT)}),
            definition({"type": "array", "items": fields()}),
            NARROWED,
        ),
        (definition(fields(), "v1beta1"), definition(fields()), NARROWED),
        (
            definition(fields() | {"x-kubernetes-preserve-unknown-fields": True}),
            definition(fields()),
            NARROWED,
        ),
        (
            definition(fields(a=TEXT)),
            definition(fields() | {"x-kubernetes-preserve-unknown-fields": True}),
            [],
        ),
        (definition(fields(a=TEXT)), definition(fields(a=TEXT, b=TEXT), "v2"), []),
        (definition(fields(), status=fields(a=TEXT)), definition(fields()), []),
        (
            definition(fields() | {"x-kubernetes-preserve-unknown-fields": True}),
            definition(fields(a=TEXT)),
            [],
        ),
        (package("Provider"), None, ["critical package-deleted"]),
        (package("Configuration"), None, ["critical package-deleted"]),
        (package("Provider"), package("Provider", "v2"), ["medium package-changed"]),
        # Flux and Argo CD objects that are not followed.
        (release(), None, DEPLOYED),
        (release(suspend=True), None, []),
        (kustomization(prune=True), None, DEPLOYED),
        (kustomization(prune=True, deletionPolicy="Orphan"), None, []),
        (kustomization(prune=False), None, []),
        (application(finalizers=FINALIZER), None, DEPLOYED),
        (application(), None, []),
        (release(), release(releaseName="other"), REINSTALLED),
        (release(), release(storageNamespace="other"), REINSTALLED),
        (release(), release(releaseName="db", targetNamespace="default"), []),
        # Protections.
        (bucket(deletionPolicy="Orphan"), bucket(deletionPolicy="Delete"), UNPROTECTED),
        (bucket(managementPolicies=["Observe"]), bucket(), UNPROTECTED),
        (
            bucket(managementPolicies=["Observe"]),
            bucket(managementPolicies=["Observe", "Update"]),
            UNPROTECTED,
        ),
        (bucket({"deletionProtection": True}), bucket({"deletionProtection": False}), UNPROTECTED),
        (bucket(deletionPolicy="Orphan"), bucket(managementPolicies=["Create", "Update"]), []),
        (bucket(), bucket(deletionPolicy="Orphan"), []),
        (stateful_set(), stateful_set(whenDeleted="Delete"), UNPROTECTED),
        (marked("helm.sh/resource-policy", "keep"), config_map(), UNPROTECTED),
        (marked("kustomize.toolkit.fluxcd.io/prune", "disabled"), config_map(), UNPROTECTED),
        (
            marked("argocd.argoproj.io/sync-options", "A=b,Prune=false"),
            marked("argocd.argoproj.io/sync-options", "A=b"),
            UNPROTECTED,
        ),
        (
            marked("argocd.argoproj.io/sync-options", "Prune=confirm"),
            marked("argocd.argoproj.io/sync-options", "Prune=false"),
            [],
        ),
        (application(), application(finalizers=FINALIZER), UNPROTECTED),
        # Access and exposure.
        (cluster_role(), cluster_role(**VIEW), ["high rbac-widened"]),
        (None, cluster_role(resource="pods", **VIEW), ["medium rbac-widened"]),
        (
            cluster_role(),
            cluster_role(**{"example.com/aggregate-to-ops": "true"}),
            ["medium rbac-widened"],
        ),
        (cluster_role(**VIEW), cluster_role(**{f"{RBAC}/aggregate-to-edit": "true"}), []),
        (cluster_role(), cluster_role(team="a"), []),
        (cluster_role(**VIEW), cluster_role(team="a", **VIEW), []),
        (balancer(**{f"{AWS}internal": "true"}), balancer(**{f"{AWS}internal": "false"}), EXPOSED),
        (balancer(**{f"{AWS}scheme": "internal"}), balancer(), EXPOSED),
        (
            balancer(**{f"{AWS}type": "external"}),
            balancer(**{f"{AWS}type": "external", f"{AWS}scheme": "internet-facing"}),
            EXPOSED,
        ),
        (
            balancer(**{"service.beta.kubernetes.io/load-balancer-source-ranges": "10.0.0.0/8"}),
            balancer(),
            EXPOSED,
        ),
        (balancer(**{f"{AWS}internal": "true"}), balancer(**{f"{AWS}scheme": "internal"}), []),
        (balancer(), balancer(**{f"{AWS}internal": "true"}), []),
        (balancer(), None, ["high load-balancer-released"]),
    ],
)
def test_one_object(old, new, expected):
    assert found([old] if old else [], [new] if new else []) == expected


def test_a_role_is_aggregated_by_any_selector_in_sight():
    rule = {"clusterRoleSelectors": [{"matchLabels": {"team": "a"}}]}
    holder = named(f"{RBAC}/v1", "ClusterRole", "team", aggregationRule=rule)
    (risk,) = plan_of([holder, cluster_role(team="a")], [holder, cluster_role()]).risks
    assert (
        "ClusterRole reader into team: everyone who is bound there gains get secrets"
        in risk.message
    )


def test_a_wildcard_over_an_operators_own_kinds_names_the_group():
    rules = [{"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["get"]}]
    (found,) = plan_of([cluster_role(**VIEW) | {"rules": rules}], [config_map()]).consequences
    assert (found.level, "gains get *.example.com." in found.message) == ("medium", True)


def test_a_renamed_stateful_set_whose_claims_exist_keeps_its_data():
    claim = stateful_set()["spec"]["volumeClaimTemplates"][0]["spec"]
    restored = named("v1", "PersistentVolumeClaim", "data-new-0", spec=claim)
    assert found([stateful_set()], [stateful_set("new"), restored]) == []


@pytest.mark.parametrize(
    ("holder", "inside"),
    [
        (named("v1", "Namespace", "shop"), in_namespace(secret(token="t0ps3cr3t-v4lu3"), "shop")),
        (definition(fields()), named("example.org/v1", "Widget", "w")),
    ],
)
def test_an_object_goes_with_its_holder_and_no_digest_moves(holder, inside):
    planner = Planner(inputs_of([inside, config_map()], [holder, inside, config_map()]))
    parts = [planner.run()]
    digests = planner.digests(parts, b"key")
    plan = planner.finish(parts)
    assert [c.action for c in plan.changes] == ["delete", "unchanged", "delete"]
    assert plan.changes[0].details == {"deleted_with": plan.changes[2].address}
    assert b"t0ps3cr3t" not in dump(plan)
    assert planner.digests(parts, b"key") == digests


def test_terraform_names_what_it_destroys_and_a_lost_protection():
    gone = one_change(actions=["delete"], before={"id": "1"}, after=None)
    assert plan_of(gone).headline == "Destroys 1 Terraform resource (a.b); deletes 1 object"
    bare = one_change(before={"deletion_protection": True}, after={"deletion_protection": False})
    assert [risk.rule for risk in plan_of(bare).risks] == ["protection-removed"]
