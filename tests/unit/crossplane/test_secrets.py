"""A secret stays hidden whatever is made of it, on both sides of a change."""

import base64
import hashlib

import pytest

from diffs.model.values import SENSITIVE
from diffs.report.document import dump
from tests.support.compositions import (
    composed,
    composite,
    composition,
    config,
    converged,
    environment,
    messages,
    patch,
    patching,
    provider,
    resource,
    templating,
    xrd,
)
from tests.support.plans import plan_of

SECRET = "Tr0ub4dor-and-3"
SHOP = composite(dbPassword=SECRET, region="eu-west-1")
UPPER = {"type": "string", "string": {"type": "Convert", "convert": "ToUpper"}}
HEAD = """\
apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: db}}
{{ $spec := .observed.composite.resource.spec }}
spec:
  forProvider:
    region: {{ $spec.region }}
"""


def assert_hidden(plan, secret=SECRET):
    text = dump(plan).decode()
    encoded, hashed = base64.b64encode(secret.encode()), hashlib.sha256(secret.encode())
    for form in (secret, secret.upper(), encoded.decode(), hashed.hexdigest()):
        assert form not in text


def store(*patches):
    return [xrd(), composition(patching(resource("db", *patches, a=1))), SHOP]


def test_a_transformed_secret_is_hidden_when_added_and_when_removed(edit):
    derived = store(patch("spec.dbPassword", "shout", UPPER))
    for old, new in ((store(), derived), (derived, store())):
        plan = edit(old, new)
        assert_hidden(plan)
        assert composed(plan)["db"].sensitive == (("spec", "forProvider", "shout"),)


def test_a_deleted_resource_hides_what_it_was_given(edit):
    old = store(patch("spec.dbPassword", "shout", UPPER))
    plan = edit(old, [xrd(), composition(patching(resource("other"))), SHOP])
    assert composed(plan)["db"].action == "delete"
    assert_hidden(plan)


def test_a_copied_map_hides_only_its_secret_part():
    plan = plan_of(store(patch("spec", "copy")))
    copy = provider(composed(plan)["db"])["copy"]
    assert (copy["dbPassword"], copy["region"]) == (SENSITIVE, "eu-west-1")


def test_a_secret_is_followed_through_the_environment_status_and_a_nested_composite():
    into = {"patches": [patch("spec.dbPassword", "a.b", UPPER)]}
    into["patches"].append(patch("a.b", "status.c", kind="ToCompositeFieldPath"))
    child = {"apiVersion": SHOP["apiVersion"], "kind": "XStore", "spec": {}}
    outer = {"name": "child", "base": child, "patches": [patch("status.c", "spec.d")]}
    hashed = {"type": "string", "string": {"type": "Convert", "convert": "ToSha256"}}
    objects = [
        *store(patch("spec.d", "e", hashed))[:2],
        xrd("XApp"),
        composition(patching(outer, environment=into), kind="XApp"),
        SHOP | {"kind": "XApp"},
    ]
    plan = plan_of(objects)
    assert provider(composed(plan)["db"])["e"] == SENSITIVE
    assert_hidden(plan)
    assert_hidden(plan, SECRET.upper())


def test_a_token_in_an_observed_resource_is_followed_although_no_name_marks_it():
    token = "AKIA" + "Q7ZP4MXW2RTK5NBD"
    lower = {"type": "string", "string": {"type": "Convert", "convert": "ToLower"}}
    up = patch("status.id", "status.c", lower, kind="ToCompositeFieldPath")
    current = converged([*store(up)[:2], composite()], status={"db": {"id": token}})
    plan = plan_of(store(up, patch("status.c", "user"))[1], current=current)
    assert provider(composed(plan)["db"])["user"] == SENSITIVE
    assert_hidden(plan, token.lower())


def test_a_field_that_the_xrd_calls_a_password_is_hidden_however_short():
    fields = {"pin": {"type": "string", "format": "password"}}
    marked = xrd(spec={"type": "object", "properties": fields})
    plan = plan_of([marked, store(patch("spec.pin", "code"))[1], composite(pin="q7z")])
    assert b"q7z" not in dump(plan)


def test_an_environment_config_secret_is_hidden():
    read = patch("apiToken", "auth", UPPER, kind="FromEnvironmentFieldPath")
    made = composition(environment("site"), patching(resource("db", read)))
    assert_hidden(plan_of([xrd(), made, composite(), config("site", apiToken=SECRET)]))


def test_a_failing_transform_quotes_its_input_unless_that_is_secret():
    mapped = {"type": "map", "map": {"a": "b"}}
    assert_hidden(plan_of(store(patch("spec.dbPassword", "x", UPPER, mapped))))
    plain = plan_of(store(patch("spec.region", "x", mapped)))
    assert "'eu-west-1'" in messages(plain, "composition-failed")[0]


@pytest.mark.parametrize(
    "rest",
    [
        "    x: {{ $spec.dbPassword | upper }}",
        "    x: {{ index $spec `dbPassword` | sha256sum }}",
        "{{ $p := upper $spec.dbPassword }}    x: |\n      one\n      {{ $p }}",
        "{{ $d := dict }}{{ $_ := set $d `k` (upper $spec.dbPassword) }}    x: {{ $d.k }}",
        "    x: {{ $spec | toJson | upper | quote }}",
        "    x: {{ range $k, $v := $spec }}{{ $v | toString | upper | nospace }}{{ end }}",
        "{{define `t`}}{{upper .p}}{{end}}    x: {{ include `t` (dict `p` $spec.dbPassword) }}",
        "    x: {{ with $spec.dbPassword }}{{ upper . }}{{ end }}",
    ],
)
def test_a_secret_is_followed_through_a_template(rest):
    plan = plan_of([xrd(), composition(templating(HEAD + rest)), SHOP])
    assert provider(composed(plan)["db"]) == {"region": "eu-west-1", "x": SENSITIVE}
    assert_hidden(plan)


def test_a_template_cannot_fail_with_a_secret_as_its_message():
    plan = plan_of(
        [xrd(), composition(templating(HEAD + "{{ upper $spec.dbPassword | fail }}")), SHOP]
    )
    assert plan.has_errors
    assert_hidden(plan)


def test_a_map_printed_as_yaml_hides_only_its_secret_line():
    text = HEAD + "    x: {{- toYaml $spec | nindent 6 }}"
    printed = provider(composed(plan_of([xrd(), composition(templating(text)), SHOP]))["db"])["x"]
    assert (printed["dbPassword"], printed["region"]) == (SENSITIVE, "eu-west-1")


def test_connection_details_are_hidden():
    writes = "  writeConnectionSecretToRef: {name: db, namespace: ops}\n"
    reads = '    x: {{ (getComposedConnectionDetails . "db").endpoint | b64dec | upper }}\n'
    current = converged([xrd(), composition(templating(HEAD + writes)), composite(region="eu")])
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "ops"}}
    secret["data"] = {"endpoint": base64.b64encode(SECRET.encode()).decode()}
    plan = plan_of(composition(templating(HEAD + reads + writes)), current=[*current, secret])
    assert provider(composed(plan)["db"])["x"] == SENSITIVE
    assert_hidden(plan)


@pytest.mark.parametrize(
    "rest",
    [
        "{{ $c := deepCopy $spec }}{{ $_ := set $c `sum` (sha256sum $c.dbPassword) }}"
        "    x: {{- toYaml $c | nindent 6 }}",
        "{{ define `t` }}a: {{ .dbPassword }}\nb: {{ upper .dbPassword }}{{ end }}"
        "    x: {{- include `t` (merge dict $spec) | nindent 6 }}",
    ],
)
def test_a_secret_printed_as_it_is_does_not_excuse_what_is_made_of_it(rest):
    assert_hidden(plan_of([xrd(), composition(templating(HEAD + rest)), SHOP]))


@pytest.mark.parametrize("start", ["*", "!", "!!", "&", "%", "@", "{a: 1, ", '"\\', "!!int ", "? "])
def test_output_that_a_secret_makes_unreadable_does_not_quote_it(start):
    made = composition(templating(HEAD + "    x: {{ upper $spec.dbPassword }}"))
    assert_hidden(plan_of([xrd(), made, composite(dbPassword=start + SECRET, region="eu")]))
