import pytest

from tests.support.compositions import actions, composite, composition, templating, xrd
from tests.support.plans import plan_of

MANAGED = {"forProvider": {"region": "north"}}


def thing(group, namespace, spec=MANAGED, kind="Bucket"):
    metadata = {"name": "assets"} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec}


def verdict(plan):
    said = [d.severity for d in plan.diagnostics if d.code == "assumed-scope"]
    return [change.action for change in plan.changes], said


@pytest.mark.parametrize("side", ["base", "current"])
@pytest.mark.parametrize(
    ("group", "old", "new", "rest"),
    [
        ("s3.aws.upbound.io", "infra", None, {}),
        ("s3.aws.crossplane.io", "infra", "prod", {}),
        ("cloud.example.org", None, "infra", {}),
        ("cloud.example.org", "a", "b", {"spec": MANAGED | {"deletionPolicy": "Delete"}}),
        ("aws.upbound.io", "a", "b", {"kind": "ProviderConfig", "spec": {}}),
    ],
)
def test_a_namespace_is_ignored_where_convention_says_so(side, group, old, new, rest):
    plan = plan_of([thing(group, new, **rest)], **{side: [thing(group, old, **rest)]})
    assert verdict(plan) == (["unchanged"], ["warning"])


@pytest.mark.parametrize(
    ("group", "spec"),
    [
        ("s3.aws.m.upbound.io", MANAGED),
        ("sample.crossplane.io", MANAGED | {"providerConfigRef": {"kind": "ProviderConfig"}}),
        ("aws.platform.upbound.io", {"parameters": {}}),
        ("cloud.example.org", MANAGED),
    ],
)
def test_any_other_move_is_shown_with_a_note(group, spec):
    plan = plan_of([thing(group, "b", spec)], [thing(group, "a", spec)])
    assert verdict(plan) == (["create", "delete"], ["note"])


def test_a_name_in_two_namespaces_or_a_stored_object_outweighs_convention():
    group = "s3.aws.upbound.io"
    assert verdict(plan_of([thing(group, "a"), thing(group, "b")])) == (["create"] * 2, [])
    stored = thing(group, "a")
    stored["metadata"]["uid"] = "1"
    assert verdict(plan_of([thing(group, "b")], current=[stored])) == (["create"], [])


def test_a_well_known_kind_needs_no_warning():
    pools = ([thing("karpenter.sh", namespace, {}, "NodePool")] for namespace in "ab")
    assert verdict(plan_of(*pools)) == (["unchanged"], [])


REQUEST = """
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  found: {apiVersion: cloud.example.org/v1, kind: Bucket, matchName: assets, namespace: "NS"}
{{- define "kind" }}kind: Disk{{ end }}
{{- range (getExtraResources . "found") }}
---
apiVersion: cloud.example.org/v1
{{ include "kind" . }}
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: disk}}
{{- end }}
"""


@pytest.mark.parametrize(("spec", "namespace"), [(MANAGED, ""), (MANAGED, "any"), ({}, "")])
def test_a_template_finds_a_cluster_scoped_object_that_has_no_crd(spec, namespace):
    made = [xrd(), composition(templating(REQUEST.replace("NS", namespace))), composite()]
    extra = thing("cloud.example.org", None, spec)
    assert actions(plan_of([*made, extra])) == {"disk": "create"}
    assert actions(plan_of(made, current=[extra])) == {"disk": "create"}
    assert actions(plan_of(made, [*made, extra])) == {"disk": "delete"}


def test_a_template_that_includes_its_own_definition_is_not_an_unrendered_chart():
    text = """
apiVersion: v1
kind: ConfigMap
metadata: {name: templates}
data:
  page: |
    {{- define "size" }}5{{ end }}
    {{ include "size" . }}
"""
    assert not plan_of(text).diagnostics
