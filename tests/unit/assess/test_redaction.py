import base64
import json

import pytest

from diffs.model.paths import describe, pointer
from diffs.model.resource import LAST_APPLIED
from diffs.report.text import render_text
from diffs.report.yaml_lines import to_yaml
from tests.support import compositions as xp
from tests.support.fleets import Fleet
from tests.support.leaks import every_format, leaked
from tests.support.objects import config_map, deployment, env, named, one_change, secret
from tests.support.plans import plan_of

OLD, NEW = "0ld-Sw0rdfish", "n3w-Sw0rdfish"
TEMPLATED_SECRET = """\
{{- $name := .observed.name }}
not: [valid
---
kind: Secret
metadata:
  name: {{ $name }}-db
  annotations:
    {{ setResourceNameAnnotation "db" }}
{{- if .enabled }}
stringData:
  word: %s
{{- end }}
"""


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def annotated(body, key, copy):
    return body | {"metadata": body["metadata"] | {"annotations": {key: json.dumps(copy)}}}


CARRIERS = {
    "stringData": lambda v: [secret(key=v)],
    "data": lambda v: [named("v1", "Secret", "s", data={"key": encoded(v)})],
    "data that is not base64": lambda v: [named("v1", "Secret", "s", data={"key": v})],
    "data of the wrong shape": lambda v: [
        named("v1", "Secret", "s", data=[{"key": v}], stringData=v)
    ],
    "misspelt stringData": lambda v: [named("v1", "Secret", "s", stringdata={"key": v})],
    "last-applied of a Secret": lambda v: [annotated(secret(), LAST_APPLIED, secret(gone=v))],
    "another tool's copy": lambda v: [annotated(secret(), "example.com/copy", secret(gone=v))],
    "env": lambda v: [deployment(env=env(DB_PASSWORD=v))],
    "env that is rejected": lambda v: [deployment(env=env(API_TOKEN=[v]))],
    "last-applied env": lambda v: [
        annotated(deployment(), LAST_APPLIED, deployment(env=env(TOKEN=v)))
    ],
    "a copy in args": lambda v: [secret(key=v), deployment(args=[f"--login=me/{v}"])],
    "a base64 copy": lambda v: [secret(key=v), config_map(blob=encoded(v))],
    "a copy in a label": lambda v: [
        secret(key=v) | {"metadata": {"name": "s", "labels": {"a": f"{v} !"}}}
    ],
    "a copy of part": lambda v: [secret(url=f"db://me:{v}@db/x"), config_map(word=v)],
    "a URL": lambda v: [deployment(env=env(DATABASE_URL=f"postgres://me:{v}@db/x"))],
    "a flag": lambda v: [deployment(args=[f"--db-password={v}"])],
    "a flag and its argument": lambda v: [deployment(args=["--db-password", v])],
    "a command": lambda v: [deployment(args=[f"PGPASSWORD={v} psql --token={v}x db"])],
    "a URL with two @": lambda v: [config_map(url=f"postgres://me:a@{v}@db/x")],
    "a header": lambda v: [deployment(args=[f"curl -H 'Authorization: Bearer {v}' x"])],
    "env named as a key": lambda v: [deployment(env=env(STRIPE_KEY=v))],
    "a connection string": lambda v: [config_map(store=f"AccountName=a;AccountKey={v};x=y")],
    "a setting": lambda v: [config_map(secret_key=v)],
    "a setting in a file": lambda v: [config_map(conf=f"a: 1\njwt-secret: {v}\n")],
    "a Secret in a file": lambda v: [config_map(addon=to_yaml(secret(key=f"{v}\n{v}2")))],
    "env in a file": lambda v: [config_map(values=to_yaml({"env": env(DB_PASSWORD=v)}))],
    "a misspelt kind": lambda v: [secret(key=v) | {"kind": "secret"}],
    "an embedded file": lambda v: [
        config_map(conf=f'a = 1\ndb.password = {v}\n{{"token": "{v}"}}')
    ],
    "a ConfigMap key": lambda v: [config_map(SMTP_PASSWORD=v)],
    "a private key": lambda v: [
        config_map(pem=f"-----BEGIN PRIVATE KEY-----\n{encoded(v)}\n{'A' * 40}\n-----END")
    ],
    "a Secret inside an object": lambda v: [
        named("example.com/v1", "Box", "b", spec={"of": secret(key=v)})
    ],
    "a Secret in a template": lambda v: [config_map(template=TEMPLATED_SECRET % v)],
    "a Secret beside aliases": lambda v: [
        config_map(file=f"kind: Secret\na: &a {{b: 1}}\nc: *a\nstringData:\n  word: {v}\n")
    ],
    "chart values": lambda v: [
        named("example.com/v1", "Chart", "c", spec={"auth": {"adminPassword": v}})
    ],
}


@pytest.mark.parametrize("carry", CARRIERS.values(), ids=CARRIERS)
@pytest.mark.parametrize("baseline", ["base", "current"])
@pytest.mark.parametrize("strategy", ["auto", "two-way"])
def test_a_secret_reaches_no_format(carry, baseline, strategy):
    for desired, earlier in [
        (carry(NEW), carry(OLD)),
        (carry(NEW), []),
        ([config_map("x")], carry(OLD)),
    ]:
        plan = plan_of(desired, strategy=strategy, **{baseline: earlier})
        assert not leaked([OLD, NEW], every_format(plan))


def test_the_plan_says_which_key_changed():
    (change,) = plan_of(secret(same="a", key=NEW), secret(same="a", key=OLD)).changes
    assert [(describe(f.path), f.before, f.after) for f in change.fields] == [
        ("data.key", "(sensitive)", "(sensitive)")
    ]
    assert change.patch == {"data": {"key": "(sensitive)"}}
    assert list(map(pointer, change.sensitive)) == ["/data/key", "/data/same"]


def test_an_unchanged_secret_is_scrubbed_from_a_changed_object_among_many():
    many = [secret(f"s{n}", key=f"{n:04}-{NEW}") for n in range(100)]
    plan = plan_of([*many, config_map(a=f"x 0042-{NEW} y")], many)
    assert plan.changes[-1].after["data"] == {"a": "x (sensitive) y"}


def test_ordinary_words_in_a_secret_do_not_garble_the_plan():
    web = deployment(
        image="postgres:16", args=["--port=5432", "--debug=true"], env=env(TOKEN_FILE="/t")
    )
    plan = plan_of([secret(user="postgres", port="5432", debug="true", app="web"), web])
    assert "(sensitive)" not in json.dumps(plan.changes[1].after)


def test_settings_stay_readable():
    web = deployment(
        image="postgres:v1.2.3",
        args=["--mysql-native-password=ON", "docker://alpine:3.20@sha256:0a", "/etc/tls/key"],
        env=env(MODE="production", MAX_TOKENS="100", DISABLE_TOKEN="true", TOKEN_URL="https://a/t"),
    )
    plan = plan_of([secret(env="production", tag="v1.2.3", key="/etc/tls/key"), web])
    assert "(sensitive)" not in json.dumps(plan.changes[1].after)
    assert set(plan.changes[0].after["data"].values()) == {"(sensitive)"}


@pytest.mark.parametrize(("password", "marks"), [(NEW, ["-", "+"]), (OLD, [])])
def test_a_changed_password_shows_beside_a_visible_edit_of_the_same_file(password, marks):
    def file(password, level):
        return config_map(conf=f"password={password}\nlevel={level}\n")

    lines = render_text(plan_of(file(password, 2), file(OLD, 1))).splitlines()
    assert [line.split()[0] for line in lines if " password=" in line and line[4] != " "] == marks


def test_hidden_values_are_not_claimed_to_be_the_same():
    base = [secret(name, key=OLD) for name in "ab"]
    text = render_text(plan_of([secret(name, key=NEW + name) for name in "ab"], base))
    assert "The same edit, apart from hidden values, in 1 more object" in text


def test_the_key_names_in_a_reference_are_not_secrets():
    spec = {"class": "hcloud-worker", "cloudSecretRef": {"key": {"cloudToken": "hcloud"}}}
    assert (
        plan_of(named("example.com/v1", "Cloud", "c", spec=spec)).changes[0].after["spec"] == spec
    )


@pytest.mark.parametrize(
    ("value", "copy", "telltale"),
    [
        ("Zq<8&xKw>3", {"json": r'{"a":"Zq\u003c8\u0026xKw\u003e3"}'}, "xKw"),
        ("48219977", {"number": 48219977}, "48219977"),
        (48219977, {"json": '{"a":48219977}'}, "48219977"),
        ("hunter2-x", {"map": {"hunter2-x": 1}}, "hunter2"),
        ("hunter2-x", {"json": '{"hunter2-x":1}'}, "hunter2"),
        ("first qqq\nsecond www", {"yaml": "a: |\n    first qqq\n    second www\n"}, "qqq"),
        (NEW, {"kind": f"a {NEW}", "metadata": {"name": f"a-{NEW}"}}, NEW),
        (NEW, {"kind": "CustomResourceDefinition", "text": f"a {NEW}"}, NEW),
    ],
)
def test_a_copy_is_hidden_in_whatever_form(value, copy, telltale):
    sides = {"before": {"json": '{"a":1}', "map": {}}, "after": {"marked": value, **copy}}
    assert telltale not in every_format(
        plan_of(one_change(**sides, after_sensitive={"marked": True}))
    )


@pytest.mark.parametrize(("key", "value"), [("name", "qzx"), ("port", 48211)])
def test_a_hidden_field_does_not_name_its_list_item(key, value):
    before, after = ({"items": [{key: value, "size": size}]} for size in (1, 2))
    plan = plan_of(one_change(before=before, after=after, after_sensitive={"items": [{key: True}]}))
    assert describe(plan.changes[0].fields[0].path) == f'items[{key}="(sensitive)"].size'
    assert str(value) not in every_format(plan)


def test_an_unknown_value_does_not_show_the_keys_of_a_hidden_map():
    masks = {"after_unknown": {"map": {"qzx": True}}, "after_sensitive": {"map": True}}
    plan = plan_of(one_change(before={"map": {}}, after={"map": {}}, **masks))
    assert plan.changes[0].unknown == (("map",),)
    assert "qzx" not in every_format(plan)


def test_a_copy_of_what_an_unchanged_composed_secret_holds_is_hidden():
    login = xp.resource("login", xp.patch("spec.word", "stringData.word"))
    login["base"] = {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "default"}}

    def side(region):
        bucket = xp.resource("bucket", xp.patch("spec.word", "note"), region=region)
        return [xp.xrd(), xp.composition(xp.patching(login, bucket)), xp.composite(word=NEW)]

    plan = plan_of(side("north"), side("south"))
    assert xp.actions(plan) == {"login": "unchanged", "bucket": "update"}
    assert not leaked([NEW], every_format(plan))


def test_a_conflict_does_not_name_a_field_by_a_secret():
    stored = config_map(**{NEW: "read"})
    owned = {"manager": "other", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    stored["metadata"]["managedFields"] = [owned | {"fieldsV1": {"f:data": {f"f:{NEW}": {}}}}]
    desired = [secret(key=NEW), config_map(**{NEW: "write"})]
    plan = plan_of(desired, current=[stored], field_manager="flux")
    assert not leaked([NEW], every_format(plan))
    assert [c.path for change in plan.changes for c in change.conflicts] == [".data.(sensitive)"]


def test_a_cause_does_not_show_a_key_that_is_a_secret():
    fleet = Fleet()
    base = [*fleet.objects(), secret(key=NEW)]
    fleet.topology()["controlPlane"]["metadata"] = {"annotations": {NEW: "1"}}
    plan = plan_of([*fleet.objects(), secret(key=NEW)], base)
    sources = [c.source or "" for change in plan.changes for f in change.fields for c in f.because]
    assert any("(sensitive)" in source for source in sources)
    assert NEW not in every_format(plan)
