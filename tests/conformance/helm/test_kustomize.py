"""`helmCharts` gives what `kustomize build --enable-helm` gives."""

import json

import pytest

from diffs.inputs.builder import build
from diffs.load.sources import open_path
from tests.support.charts import changed_fields, chart, config_map, inside, printed_by, said
from tests.support.needs import program
from tests.support.repositories import actions, plan_edit, write

ECHO = config_map(
    "{{ .Release.Name }}",
    values="toJson .Values",
    namespace=".Release.Namespace",
    old='.Capabilities.APIVersions.Has "policy/v1beta1"',
    own='.Capabilities.APIVersions.Has "a.io/v1"',
    typed='"true"',
)
TEST = "apiVersion: v1\nkind: Pod\nmetadata: {name: test, annotations: {helm.sh/hook: test}}\n"
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b}\n"
WEB = chart(ECHO, TEST, values={"a": "chart", "b": "chart", "c": "chart"}) | {"crds/a.yaml": CRD}
FILES = inside("app/charts/web", WEB) | {
    "app/file.yaml": "a: file\nb: file\nlist: [{name: x}]\n",
    "app/more.yaml": "c: more\n",
}
INLINE = {"valuesInline": {"a": "inline", "b": None, "list": [{"name": "y"}]}}
WITH_FILE = INLINE | {"valuesFile": "file.yaml"}
GENERATOR = {
    "apiVersion": "builtin",
    "kind": "HelmChartInflationGenerator",
    "metadata": {"name": "g"},
}


def charts(**entry):
    return {"helmCharts": [{"name": "web"} | entry]}


@pytest.mark.parametrize(
    "kustomization",
    [
        charts(includeCRDs=True, skipTests=True, apiVersions=["a.io/v1"], valuesFile="file.yaml"),
        charts(**WITH_FILE, additionalValuesFiles=["more.yaml"], releaseName="r", namespace="n"),
        charts(**WITH_FILE, valuesMerge="merge", skipHooks=True) | {"namespace": "own"},
        charts(**WITH_FILE, valuesMerge="replace") | {"buildMetadata": ["originAnnotations"]},
        charts(**INLINE, valuesMerge="merge", nameTemplate="named"),
        charts(**INLINE) | {"namePrefix": "x-", "commonAnnotations": {"a": "b"}},
        {"helmChartInflationGenerator": [{"chartName": "web", "valuesLocal": {"a": 1}}]},
        {"generators": [json.dumps(GENERATOR | {"name": "web", "valuesFile": "file.yaml"})]},
    ],
)
def test_a_kustomization_builds_as_in_kustomize(tmp_path, kustomization):
    overlay = {"top/kustomization.yaml": "{resources: [../app], namespace: outer}"}
    write(tmp_path, FILES | overlay | {"app/kustomization.yaml": json.dumps(kustomization)})
    command = [program("kustomize"), "build", "--enable-helm", "--helm-command", program("helm")]
    built = build([open_path(tmp_path / "top")])
    assert [r.body for r in built.resources] == printed_by(*command, "top", folder=tmp_path)


def test_an_edit_to_a_shared_chart_or_to_values_reaches_the_kustomization():
    entry = charts(valuesFile="prod.yaml") | {"helmGlobals": {"chartHome": "../charts"}}
    old = inside("charts/web", chart(config_map(a=".Values.a", b=".Values.b")))
    old |= {"prod/kustomization.yaml": json.dumps(entry), "prod/prod.yaml": "a: 1"}
    old |= {"other/kustomization.yaml": "configMapGenerator: [{name: other}]"}
    plan = plan_edit(old | {"prod/prod.yaml": "\na: 2", "charts/web/values.yaml": "b: 3"}, old)
    assert {path: str(field.because[0]) for path, field in changed_fields(plan).items()} == {
        "data.a": "from .Values.a (prod/prod.yaml:2)",
        "data.b": "from .Values.b (charts/web/values.yaml:1)",
    }


def test_a_chart_that_must_be_downloaded_is_unknown():
    old, new = (
        {"kustomization.yaml": json.dumps(charts(repo="https://charts.example.com", version=v))}
        for v in ("1.0.0", "2.0.0")
    )
    plan = plan_edit(new, old)
    assert "web" in said(plan, "unknown-build")[0].message
    assert actions(plan) == {}
