"""Random and looked-up values are known after apply, and hide no edit."""

import pytest

from diffs.gotemplate.unknown import tagged
from diffs.load.helm.settings import InlineValues
from diffs.model.errors import UnsupportedError
from diffs.model.values import UNKNOWN
from diffs.report.document import dump
from tests.support.charts import (
    changed_fields,
    chart,
    config_map,
    data_of,
    plan_chart,
    plan_values,
    render,
    said,
)
from tests.support.repositories import actions

RANDOM = {
    "text": "randAlphaNum 8 | lower",
    "piped": "12 | randAscii | b64enc",
    "digits": "randNumeric 4",
    "number": "randInt 1 9",
    "bytes": "randBytes 16",
    "id": 'default uuidv4 ""',
    "day": 'now | date "2006-01-02"',
    "epoch": "now.Unix",
    "hashed": "randAlpha 5 | sha256sum | trunc 8",
    "crypt": 'bcrypt "x"',
    "ca": '(genCA "ca" 1).Cert',
    "leaf": '(genSignedCert "a" nil nil 1 (genCA "ca" 1)).Key | b64enc',
    "indirect": "tpl .Values.roll .",
}
GUARDED = """{{- $old := lookup "v1" "Secret" .Release.Namespace "auth" }}
{{- if and .Release.IsUpgrade .Values.strict (not $old) }}{{ fail "give the password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: auth}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlpha 9 | b64enc }}{{ end }}
"""


def test_every_random_function_is_unknown_and_no_change(monkeypatch, tmp_path):
    files = chart(config_map(known='"same"', **RANDOM), values={"roll": "{{ randAlpha 5 }}"})
    created = plan_chart(files)
    assert created.changes[0].after["data"] == dict.fromkeys(RANDOM, UNKNOWN) | {"known": "same"}
    assert not created.has_errors
    assert not plan_chart(files, files).has_changes
    monkeypatch.setenv("TOPOPLAN_CACHE_DIR", str(tmp_path))
    assert dump(plan_chart(files)) == dump(created)


def test_an_edit_beside_or_behind_a_random_value_is_a_change():
    template = config_map(
        file='printf "id = %s\\nlevel = %s\\n" uuidv4 .Values.level',
        checksum="print (randAlpha 9) .Values.level | sha256sum",
        certificate="(genSelfSignedCert .Values.level nil nil 1).Cert",
        untouched="randAlpha 9",
    )
    plan = plan_values(chart(template), {"level": "warn"}, {"level": "info"})
    assert {path: field.after for path, field in changed_fields(plan).items()} == {
        "data.file": f"id = {UNKNOWN}\nlevel = warn\n",
        "data.checksum": UNKNOWN,
        "data.certificate": UNKNOWN,
    }
    assert "settings gets a new data.file" in said(plan, "redrawn")[0].message


@pytest.mark.parametrize("suffix", ["randAlpha 5 | lower", ".Release.Revision"])
def test_an_object_with_a_drawn_name_is_another_one_once_edited(suffix):
    files = chart(config_map(f"job-{{{{ {suffix} }}}}", a=".Values.a"))
    assert not plan_values(files, {"a": 1}, {"a": 1}).has_changes
    plan = plan_values(files, {"a": 2}, {"a": 1})
    assert sorted(actions(plan).values()) == ["create", "delete"]
    assert not plan.has_errors


@pytest.mark.parametrize("strict", [False, True])
def test_a_password_that_the_chart_looks_up_is_not_drawn_again(strict):
    files = chart(GUARDED, config_map(a=".Values.a"), values={"strict": strict})
    plan = plan_values(files, {"a": 2}, {"a": 1})
    assert list(changed_fields(plan)) == ["data.a"]
    assert plan.diagnostics == ()


def test_what_is_read_from_another_object_is_unknown():
    template = config_map(
        id='dig "metadata" "uid" "none" (lookup "v1" "Namespace" "" "kube-system")',
        copy='(lookup "v1" "ConfigMap" "a" "b").data | default dict | dig "region" "none"',
        nodes='(lookup "v1" "Node" "" "").items | default list | len',
    )
    expected = dict.fromkeys(("id", "copy", "nodes"), UNKNOWN)
    assert plan_chart(chart(template)).changes[0].after["data"] == expected
    assert set(data_of(chart(template), action="template").values()) == {"none", "0"}


def test_a_chart_that_needs_what_it_looks_up_is_still_planned():
    files = chart(config_map(ip='(lookup "v1" "Service" "a" "b").spec.clusterIP', a=".Values.a"))
    plan = plan_values(files, {"a": 2}, {"a": 1})
    assert plan.changes[0].after["data"] == {"ip": UNKNOWN, "a": "2"}


def test_an_edit_to_an_object_that_depends_on_a_lookup_shows():
    body = config_map(a=".Values.a", copy="$found.data.region | sha256sum")
    files = chart(f'{{{{ with $found := lookup "v1" "Secret" "a" "b" }}}}{{{{ with $ }}}}\n{body}')
    files["templates/0.yaml"] += "{{ end }}{{ end }}"
    plan = plan_values(files, {"a": 2}, {"a": 1})
    assert plan.changes[0].after["data"] == {"a": "2", "copy": UNKNOWN}
    assert [found.code for found in plan.diagnostics] == ["lookup"]


def test_unknown_values_pass_through_the_chart_and_its_schema():
    template = config_map(
        host=".Values.host", encoded=".Values.host | b64enc", twice="mul .Values.count 2", a="1"
    )
    files = chart(template) | {
        "values.schema.json": '{"properties": {"count": {"type": "integer"}}}'
    }

    def rendered(host):
        return data_of(files, values=[InlineValues({"host": f"app.{host}", "count": UNKNOWN})])

    one, other = rendered(tagged(1)), rendered(tagged(2))
    assert one["host"] == f"app.{tagged(1)}"
    assert all(one[key].startswith(UNKNOWN[:-1]) for key in ("encoded", "twice"))
    assert [key for key in one if one[key] != other[key]] == ["host", "encoded"]


def test_a_failure_with_unknown_values_is_not_blamed_on_the_user():
    files = chart('{{ if ne .Values.mode "fast" }}{{ fail "bad mode" }}{{ end }}')
    with pytest.raises(UnsupportedError):
        render(files, values=[InlineValues({"mode": UNKNOWN})])
