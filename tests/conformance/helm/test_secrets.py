"""A secret stays hidden in whatever a template makes of it."""

import base64
import hashlib

import pytest

from diffs.inputs.builder import build_sides
from diffs.inputs.submission import Submission
from diffs.load.helm.settings import InlineValues
from diffs.model.errors import InputError
from diffs.model.values import SENSITIVE
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from tests.support.charts import (
    changed_fields,
    chart,
    config_map,
    inside,
    plan_chart,
    plan_values,
    render,
    source,
)
from tests.support.leaks import every_format
from tests.support.repositories import plan_edit, settings

OLD, NEW = "plum-ladder-4471-otter", "fern-bucket-9038-heron"
MADE = {
    "upper": "upper",
    "hash": "sha256sum",
    "short": "sha1sum | trunc 6",
    "start": "substr 0 3",
    "middle": "substr 5 16",
    "twice": "b64enc | b64enc",
    "base32": "b32enc",
    "respelt": 'replace "-" "_"',
    "sum": "adler32sum",
}


def made_from(value):
    return config_map(**{key: f"{value} | {how}" for key, how in MADE.items()}, open='"visible"')


HIDDEN = dict.fromkeys(MADE, SENSITIVE) | {"open": "visible"}


def test_all_that_is_made_from_a_secret_is_hidden_and_still_a_change():
    plan = plan_values(chart(made_from(".Values.password")), {"password": NEW}, {"password": OLD})
    assert (plan.changes[0].before["data"], plan.changes[0].after["data"]) == (HIDDEN, HIDDEN)
    assert len(changed_fields(plan)) == len(MADE)
    text = every_format(plan)
    for secret in (OLD, NEW):
        digest = hashlib.sha256(secret.encode()).hexdigest()
        assert not any(form in text for form in (secret.upper(), digest, secret[5:16]))


@pytest.mark.parametrize(
    "files",
    [
        chart(made_from(".Values.db.password"), values={"db": {"password": OLD}}),
        chart(
            made_from("(first .Values.env).value"),
            values={"env": [{"name": "TOKEN", "value": OLD}]},
        ),
        chart() | inside("charts/db", chart(made_from(".Values.apiKey"), values={"apiKey": OLD})),
        chart(
            made_from(".Values.magic"),
            config_map("kept", "Secret", "stringData", magic=".Values.magic"),
            values={"magic": OLD},
        ),
        chart(
            made_from(".Values.password | b64dec"),
            values={"password": base64.b64encode(OLD.encode()).decode()},
        ),
    ],
)
def test_a_secret_is_found_wherever_it_is(files):
    (change,) = (change for change in plan_chart(files).changes if change.kind == "ConfigMap")
    assert change.after["data"] == HIDDEN


def test_a_layer_from_a_secret_is_hidden_whatever_its_names():
    files = chart(config_map(host=".Values.host", port=".Values.port", other=".Values.other"))
    layers = [
        InlineValues({"host": "db", "port": 5432}, is_secret=True),
        InlineValues({"other": 1}),
    ]
    built = render(files, values=layers)
    plan = make_plan(PlanInputs(Submission(built.resources, secrets=built.secrets)))
    assert plan.changes[0].after["data"] == {"host": SENSITIVE, "port": SENSITIVE, "other": "1"}


def test_the_rest_of_a_file_stays_readable():
    lines = 'printf "host %s\\nmagic %s\\n" .Values.host (upper .Values.password)'
    values = [{"host": host, "password": OLD} for host in ("new", "old")]
    field = changed_fields(plan_values(chart(config_map(file=lines)), *values))["data.file"]
    assert (field.before, field.after) == tuple(
        f"host {h}\nmagic {SENSITIVE}\n" for h in ("old", "new")
    )


def test_a_stored_value_that_was_made_from_an_earlier_secret_is_hidden():
    files = chart(config_map(magic='print "x " (upper .Values.password)'), values={"password": NEW})
    stored, _ = build_sides([source({"a.yaml": settings(magic=f"x {OLD.upper()}")})])
    plan = make_plan(PlanInputs(build_sides([source(files)])[0], current=stored))
    assert plan.has_changes
    assert "LADDER" not in every_format(plan)


def test_a_chart_that_accepts_no_other_secret_is_hidden_all_the_same():
    check = '{{ if not (hasPrefix "plum" .Values.password) }}{{ fail "no" }}{{ end }}\n'
    plan = plan_chart(chart(check + made_from(".Values.password")), values={"password": OLD})
    assert plan.changes[0].after["data"] == HIDDEN
    assert plan.changes[0].after["kind"] == "ConfigMap"


def test_a_secret_stays_hidden_through_kustomize():
    files = inside("charts/web", chart(made_from(".Values.password")))
    files["kustomization.yaml"] = f"helmCharts: [{{name: web, valuesInline: {{password: {OLD}}}}}]"
    assert plan_edit(files).changes[0].after["data"] == HIDDEN


@pytest.mark.parametrize("condition", ["true", 'hasPrefix "plum" .Values.password'])
def test_an_error_quotes_no_form_of_a_secret(condition):
    forms = "(upper .Values.password) (b64enc .Values.password) .Values.password"
    template = (
        f'{{{{ if {condition} }}}}{{{{ fail (printf "too weak: %s %s %s" {forms}) }}}}{{{{ end }}}}'
    )
    with pytest.raises(InputError, match="too weak") as raised:
        plan_chart(chart(template), values={"password": OLD})
    assert not any(word in str(raised.value) for word in ("ladder", "LADDER", "cGx1bS1", "4471"))
    assert (raised.value.file, raised.value.line) == ("templates/0.yaml", 1)


def test_a_schema_error_quotes_no_secret():
    schema = '{"properties": {"password": {"pattern": "^[0-9]+$"}}}'
    with pytest.raises(InputError, match="password") as raised:
        plan_chart(chart("") | {"values.schema.json": schema}, values={"password": OLD})
    assert "ladder" not in str(raised.value)


@pytest.mark.parametrize(("key", "is_shown"), [("targetSecret", True), ("password", False)])
def test_a_doubtful_value_is_shown_if_a_secret_reference_has_it_as_its_name(key, is_shown):
    values = {key: "shop-app-secrets", "envFrom": [{"secretRef": {"name": "shop-app-secrets"}}]}
    plan = plan_chart(chart(config_map(a=f".Values.{key}")), None, values)
    assert ("shop-app-secrets" in str(every_format(plan))) == is_shown
