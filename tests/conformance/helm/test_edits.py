"""A changed field names the edited value behind it, and an edit that does nothing is called out."""

import pytest

from diffs.inputs.builder import build_sides
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.report.text import render_text
from tests.support.charts import (
    changed_fields,
    chart,
    config_map,
    given,
    inside,
    plan_chart,
    plan_values,
    said,
    source,
)

TEMPLATE = config_map(
    image=".Values.image", workers="mul .Values.cores 2", mode='ternary "a" "b" .Values.fast'
)
TEMPLATE += "{{- if .Values.debug }}\n  debug: 'on'\n{{- end }}\n"
DEFAULTS = {"image": "web:1.0", "cores": 1, "fast": False, "debug": True, "unused": 1}
CHART = chart(TEMPLATE, values=DEFAULTS)


def causes(plan):
    return {path: list(map(str, field.because)) for path, field in changed_fields(plan).items()}


def test_each_field_names_its_own_value_and_its_template():
    plan = plan_values(CHART, {"image": "web:2.0", "cores": 4, "fast": True, "debug": False}, {})
    assert causes(plan) == {
        "data.image": ["from .Values.image (v0.yaml:1)", "templates/0.yaml:6"],
        "data.workers": ["from .Values.cores (v0.yaml:2)", "templates/0.yaml:7"],
        "data.mode": ["from .Values.fast (v0.yaml:3)", "templates/0.yaml:8"],
        "data.debug": ["from .Values.debug (v0.yaml:4)", "templates/0.yaml:5"],
    }
    assert plan.diagnostics == ()
    assert ".Values.cores (v0.yaml:2)" in render_text(plan)


def test_one_edit_needs_no_further_run(helm):
    plan = plan_values(CHART, {"cores": 71}, {"cores": 72})
    assert causes(plan)["data.workers"][0] == "from .Values.cores (v0.yaml:1)"
    assert len(helm) == 2


def test_an_edited_default_and_a_removed_value_are_causes():
    plan = plan_chart(chart(TEMPLATE, values=DEFAULTS | {"cores": 3}), CHART, {}, {"fast": True})
    assert {path: found[0] for path, found in causes(plan).items()} == {
        "data.workers": "from .Values.cores (values.yaml:2)",
        "data.mode": "from .Values.fast (v0.yaml:1 in the old version)",
    }


def test_a_typo_is_found_among_edits_that_work():
    plan = plan_values(CHART, {"cores": 4, "imgae": "web:2.0", "fast": True}, {})
    (found,) = plan.diagnostics
    assert (found.severity, found.code, found.file, found.line) == (
        "warning",
        "no-effect",
        "v0.yaml",
        2,
    )
    assert "did you mean image?" in found.message


def test_a_value_that_a_stronger_layer_overrides_is_called_out():
    new, old = (given({"cores": cores}, sets=["cores=9"]) for cores in (2, 3))
    (found,) = said(plan_values(CHART, new, old), "no-effect")
    assert found.message == "Editing the value cores has no effect: --set wins."


def test_restating_a_default_or_upgrading_a_chart_is_no_typo():
    assert plan_values(CHART, {"cores": 1}, {}).diagnostics == ()
    upgraded = chart(TEMPLATE + "  new: field\n", values=DEFAULTS | {"unused": 2}, version="2.0.0")
    assert plan_chart(upgraded, CHART).diagnostics == ()


def test_an_edit_behind_an_api_that_may_be_served_is_not_passed_in_silence():
    asks = '{{ if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}\n%s{{ end }}'
    old, new = (chart(TEMPLATE, asks % config_map("m", a=n), values=DEFAULTS) for n in "12")
    (found,) = plan_chart(new, old).diagnostics
    assert (found.code, "monitoring.coreos.com/v1" in found.message) == ("api-versions", True)


def test_version_labels_are_one_repeated_edit():
    labelled = "apiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n  labels:\n"
    labelled += "    helm.sh/chart: web-{{ .Chart.Version }}\n"
    kinds = ("ConfigMap", "Secret", "ServiceAccount")
    templates = [labelled % (kind, name) for kind in kinds for name in "ab"]
    text = render_text(plan_chart(chart(*templates, version="2.0.0"), chart(*templates)))
    assert text.count("web-2.0.0") == 1


def test_an_edit_inside_a_list_names_its_item():
    files = chart(config_map(size="(last .Values.groups).size"))
    new, old = ({"groups": [{"size": 1}, last]} for last in ({"size": 3, "szie": 4}, {"size": 2}))
    plan = plan_values(files, new, old)
    assert causes(plan)["data.size"][0] == "from .Values.groups[1].size (v0.yaml:1)"
    (found,) = said(plan, "no-effect")
    assert "groups[1].szie" in found.message


@pytest.mark.parametrize(
    ("name", "key", "code"),
    [
        ("envs/prod.yaml", "cores", "unknown-unread"),
        ("web/prod.yaml", "cores", "assumed-values"),
        ("web/ci/big.yaml", "cores", "unread"),
        ("mkdocs.yaml", "site_name", "unread"),
        ("web/README.md.gotmpl", "cores", "unread"),
    ],
)
def test_an_edited_file_is_planned_or_blocks_if_it_looks_like_values(name, key, code):
    new, old = ([source(inside("web", CHART) | {name: f"{key}: {n}"})] for n in (2, 3))
    plan = make_plan(PlanInputs(*build_sides(new, old)))
    assert {found.code for found in plan.diagnostics} - {"skipped-file"} == {code}
