"""function-kcl with inline sources, on the real KCL."""

import base64
import hashlib
import random

import pytest
import yaml

from diffs.model.values import SENSITIVE, UNKNOWN
from tests.support.compositions import (
    API,
    actions,
    composed,
    composite,
    composition,
    config,
    converged,
    environment,
    kcl,
    kcl_bucket,
    messages,
    patching,
    provider,
    resource,
    templating,
    verdicts,
    xrd,
)
from tests.support.leaks import every_format, leaked
from tests.support.plans import plan_of

META = 'apiVersion = "meta.krm.kcl.dev/v1alpha1"'
NETWORK = patching(resource("net", kind="Network"))
STATUS = '_net = option("params").ocds?["net"]?.Resource'
PASSWORD = "correct-horse-9-battery"


def store(*steps, **spec):
    return [xrd(), composition(*steps), composite(**spec)]


def bucket(fields, before="", *earlier, **spec):
    return store(*earlier, kcl(kcl_bucket(fields, before=before)), **spec)


def fields_of(objects, role="db"):
    plan = plan_of(objects)
    assert not plan.blocked, plan.diagnostics
    return provider(composed(plan)[role])


def test_an_edit_of_the_source_changes_the_resource(edit):
    plan = edit(bucket("days = 7"), bucket("days = 30"))
    (field,) = composed(plan)["db"].fields
    assert (field.before, field.after, plan.blocked) == (7, 30, False)


def test_a_resource_that_is_no_longer_printed_is_deleted(edit):
    assert actions(edit(bucket("days = 7"), store(kcl("items = []")))) == {"db": "delete"}


def test_a_new_comment_changes_no_resource(edit):
    old = bucket("id = _net?.status?.atProvider?.id", STATUS, NETWORK)
    new = bucket("id = _net?.status?.atProvider?.id", f"# Why\n{STATUS}", NETWORK)
    plan = edit(old, new, status={"net": {"atProvider": {"id": "n-1"}}})
    assert not plan.blocked
    assert [f.after for f in composed(plan)["db"].fields] in ([], ["n-1"])


def test_the_parameters_are_those_of_the_function():
    fields = """own = _p.own
        zone = _p.ctx["apiextensions.crossplane.io/environment"].zone
        dxr = _p.dxr
        earlier = {k: [v.Ready, v.Resource.kind] for k, v in _p.dcds}
        keys = [k for k in _oxr.spec if k in ["a", "z"]]
        whole = _oxr.spec.z + 1
        argument = option("stage")
        target = option("resource_list").functionConfig.spec.target"""
    source = kcl_bucket(fields, before='_p = option("params")')
    step = kcl(source, params={"own": [1]}, target="Default", config={"arguments": ["stage=qa"]})
    objects = [*store(environment("eu"), NETWORK, step, z=1, a=2), config("eu", zone="b")]
    assert fields_of(objects) == {
        "own": [1],
        "zone": "b",
        "dxr": {"apiVersion": API, "kind": "XStore"},
        "earlier": {"net": ["True", "Network"]},
        "keys": ["a", "z"],
        "whole": 2,
        "argument": "qa",
        "target": "Default",
    }


ONE = '{apiVersion = "v1", kind = "ConfigMap", metadata.name = "%s"}'


@pytest.mark.parametrize(
    ("source", "roles"),
    [
        (ONE % "a", {"a"}),
        (f"other = 1\nitems = [{ONE % 'a'}, None, {ONE % 'b'}]", {"a", "b"}),
        (f"import manifests\nmanifests.yaml_stream([{ONE % 'a'}, {ONE % 'b'}])", {"a", "b"}),
        ("_hidden = 1", set()),
    ],
)
def test_resources_come_from_items_or_are_the_documents(source, roles):
    plan = plan_of(store(kcl(source)))
    assert (set(composed(plan)), plan.blocked) == (roles, False)


PATCH = '{metadata.name = "db", spec.forProvider = {tags = ["new"], days = 2}}'
BASE = resource("db", size=1, tags=["a", "b"])


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"target": "PatchDesired"}, {"size": 1, "tags": ["new", "b"], "days": 2}),
        ({"target": "Resources"}, {"tags": ["new"], "days": 2}),
        (
            {"target": "PatchResources", "resources": [resource("db", zone="a")]},
            {"zone": "a", "tags": ["new"], "days": 2},
        ),
    ],
)
def test_each_target_merges_in_its_own_way(spec, expected):
    assert fields_of(store(patching(BASE), kcl(PATCH, **spec))) == expected


@pytest.mark.parametrize(
    "writer",
    [
        kcl('{status.zone = "b"}', "write", target="XR"),
        kcl('items = [{**option("params").dxr, status.zone = "b"}]', "write"),
    ],
)
def test_the_composites_status_is_read_in_the_next_reconcile(writer):
    assert fields_of(bucket("zone = _oxr.status?.zone", "", writer)) == {"zone": "b"}


def test_context_and_readiness_reach_a_later_template():
    ready = 'metadata.annotations = {"krm.kcl.dev/ready" = "True"}'
    first = kcl(f'items = [{{{META}, kind = "Context", data.k.a = 1}}, {ONE % "a"} | {{{ready}}}]')
    template = """apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: db}}
spec: {forProvider: {a: {{ .context.k.a }}, ready: {{ .desired.resources.a.ready }} }}"""
    assert fields_of(store(first, templating(template))) == {"a": 1, "ready": "READY_TRUE"}


@pytest.mark.parametrize("kind", ['"Site"', "wanted"])
@pytest.mark.parametrize(
    ("meta", "selector", "parameter"),
    [
        ("ExtraResources", 'matchName = "eu", matchNamespace = "ops"', "extraResources"),
        ("RequiredResources", 'name = "eu", namespace = "ops"', "requiredResources"),
    ],
)
def test_an_edit_of_a_requested_object_reaches_the_composite(kind, meta, selector, parameter):
    def site(zone):
        metadata = {"name": "eu", "namespace": "ops"}
        return {"apiVersion": "example.org/v1", "kind": "Site", "metadata": metadata, "spec": zone}

    wanted = f'{{apiVersion = "example.org/v1", kind = {kind}, {selector}}}'
    source = kcl_bucket(f'zone = option("params").{parameter}?.site?[0]?.Resource?.spec?.zone')
    asking = f'[{{{META}, kind = "{meta}", requirements.site = {wanted}}}] + ['
    objects = store(kcl('wanted = "Site"' + source.replace("items = [", f"items = {asking}")))
    current = converged([*objects, site({"zone": "a"})])
    assert provider(composed(plan_of(site({"zone": "b"}), current=current))["db"]) == {"zone": "b"}
    assert messages(plan_of(objects), "unknown-resources")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (f"items = [{ONE % 'a'}, {ONE % 'a'}]", 'several resources are named "a"'),
        (f'items = [{{{META}, kind = "Other"}}]', "Other is not a kind"),
        ("items = 3", "must be a list"),
        ('password: int = "swordfish"', "expected int, got str."),
        ("a = 1\nb = = 2", "KCL line 2: expected one of"),
        ('a = 1\nb = a + "x"', "KCL line 2: unsupported operand"),
    ],
)
def test_what_the_function_refuses_fails_the_composite(source, said):
    (message,) = messages(plan_of(store(kcl(source))), "composition-failed")
    assert said in message


def test_a_warning_event_is_shown():
    event = '{event = {type = "Warning", message = "zone a is full"}}'
    plan = plan_of(store(kcl(f'items = [{{{META}, kind = "Events", events = [{event}]}}]')))
    assert "zone a is full" in messages(plan, "function-warning")[0]


def as_yaml(objects):
    class Blocks(yaml.SafeDumper):
        def represent_scalar(self, tag, value, style=None):
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    return yaml.dump_all(objects, Dumper=Blocks)


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def test_an_error_names_its_line_and_fails_one_composite(edit):
    def objects(before):
        return [*bucket("size = _oxr.spec.size", before, size=1), composite("large", size=9)]

    new = as_yaml(objects('# Limits\nassert option("params").oxr.spec.size < 5, "too large"'))
    plan = edit(objects(""), new)
    assert verdicts(plan) == {"shop": "unaffected", "large": "error"}
    (found,) = (d for d in plan.diagnostics if d.code == "composition-failed")
    assert 'step "kcl", KCL line 2: too large' in found.message
    assert found.line == line_of(new, "assert option")


def test_a_change_names_the_step_its_line_and_the_edited_variable_or_input():
    def objects(days, size):
        before = f'_days = {days}\n_classes = {{small = "m1", large = "m8"}}'
        return bucket("days = _days\n        class = _classes[_oxr.spec.size]", before, size=size)

    new = as_yaml(objects(30, "large"))
    fields = composed(plan_of(new, base=objects(7, "small")))["db"].fields
    because = {field.path[-1]: field.because for field in fields}
    assert [c.line for c in because["days"]] == [line_of(new, t) for t in ("days = _", "_days = 3")]
    assert because["class"][0].patch == "kcl, KCL line 10"
    assert because["class"][0].source == "spec.size"
    assert line_of(new, "size: large") in [cause.line for cause in because["class"]]


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", "_oxr.metadata.uid"),
        ("", '_oxr.metadata.uid.split("-")[4][:6]'),
        ("import crypto", "crypto.sha256(_oxr.metadata.uid)[:8]"),
        ("import crypto as c", "c.uuid()"),
        ("import datetime", 'datetime.now("%Y")'),
        (STATUS, "_net?.status?.atProvider?.id"),
        (STATUS, 'int(_net?.status?.atProvider?.port or "1") + 1'),
        (STATUS, '(_net?.status?.atProvider?.arn or "::::").split(":")[4]'),
        (STATUS, "_net?.status?.atProvider?.identity?[0]?.issuer"),
        (STATUS, '_net?.metadata?.annotations?["crossplane.io/external-name"]'),
        (f"{STATUS}\n_at = _net?.status?.atProvider", "_at?.address"),
    ],
)
def test_what_does_not_exist_yet_is_known_after_apply(before, value):
    found = fields_of(bucket(f"a = {value}\n        b = 1", before, NETWORK))
    assert found == {"a": UNKNOWN, "b": 1}


def test_a_whole_observed_resource_can_be_copied():
    fields = 'whole = option("params").ocds?["net"]\n        kind = _net?.kind'
    assert fields_of(bucket(fields, STATUS, NETWORK))["whole"]["Resource"]["spec"] == {
        "forProvider": {}
    }


def test_a_stored_status_is_used():
    objects = bucket("id = _net?.status?.atProvider?.id", STATUS, NETWORK)
    current = converged(store(NETWORK), status={"net": {"atProvider": {"id": "n-1"}}})
    assert provider(composed(plan_of(objects, current=current))["db"]) == {"id": "n-1"}


def test_an_edit_from_one_unknown_value_to_another_is_a_change():
    old, new = (bucket(f"a = _net?.status?.atProvider?.{k}", STATUS, NETWORK) for k in ("id", "ip"))
    assert actions(plan_of(new, base=old))["db"] == "update"


@pytest.mark.parametrize(
    "test",
    [
        '_net?.status?.atProvider?.state == "up"',
        '_state == "up"',
        "_is_up(_state)",
    ],
)
def test_an_edit_in_a_branch_on_an_unknown_value_is_not_taken_for_no_change(test):
    before = (
        f'{STATUS}\n_state = _net?.status?.atProvider?.state\n_is_up = lambda s {{\n s == "up"\n}}'
    )
    old, new = (bucket(f"if {test}:\n            days = {n}", before, NETWORK) for n in (1, 2))
    assert verdicts(plan_of(new, base=old)) == {"shop": "unknown"}


def test_an_edit_of_a_computed_field_name_is_not_taken_for_no_change():
    old, new = (
        bucket("a = _net?.status?.atProvider?[_key]", f'{STATUS}\n_key = "{key}"', NETWORK)
        for key in ("id", "ip")
    )
    assert verdicts(plan_of(new, base=old)) == {"shop": "unknown"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_id", "_id.upper()"),
        ("_id", '_id.replace("https://", "")'),
        ("_id", '_id.split("/")[-1]'),
        ('_id.startswith("a")', '_id.startswith("b")'),
        ("_id", 'regex.replace(_id, "a", "b")'),
        ("_oxr.metadata.uid", "_oxr.metadata.uid.upper()"),
        ('datetime.now("%Y")', 'datetime.now("%m")'),
    ],
)
def test_an_edit_of_what_is_done_to_an_unknown_value_is_not_taken_for_no_change(old, new):
    before = f'import datetime\nimport regex\n{STATUS}\n_id = _net?.status?.atProvider?.id or ""'
    base, edited = (bucket(f"a = {value}", before, NETWORK) for value in (old, new))
    assert verdicts(plan_of(edited, base=base))["shop"] in ("unknown", "changed")


def test_a_failure_on_a_made_up_value_is_not_an_error():
    before = f'{STATUS}\nassert not _net or _net.status.atProvider.state == "up"'
    plan = plan_of(bucket("a = 2", before, NETWORK), base=store(NETWORK))
    assert (plan.has_unknowns, plan.has_errors) == (True, False)


def test_a_claims_generated_name_names_resources_but_cannot_be_hashed():
    source = kcl_bucket(
        "a = crypto.md5(_oxr.metadata.name)", "${_oxr.metadata.name}-db", "import crypto"
    )
    plan = plan_of(
        [xrd(claim="Store"), composition(kcl(source)), composite(kind="Store", namespace="a")]
    )
    assert provider(composed(plan)["shop-xxxxx-db"]) == {"a": UNKNOWN}


@pytest.mark.parametrize(
    ("value", "made"),
    [
        ('"u:${_secret}@host"', PASSWORD),
        ("_secret.upper()", PASSWORD.upper()),
        ("_secret[::-1]", PASSWORD[::-1]),
        ("crypto.sha256(_secret)", hashlib.sha256(PASSWORD.encode()).hexdigest()),
        ('base64.encode("x" + _secret)', base64.b64encode(f"x{PASSWORD}".encode()).decode()),
        # The other secret makes this fail, so nothing can be compared.
        ("{correct = _secret[3:12]}[_secret[:7]].upper()", "RECT-HORS"),
    ],
)
def test_what_is_made_from_a_secret_stays_hidden(edit, value, made):
    before = 'import base64\nimport crypto\n_secret = option("params").oxr.spec.password'
    new = bucket(f'a = {value}\n        zone = "east"', before, password=PASSWORD)
    plan = edit(bucket("", password=PASSWORD), new)
    assert provider(composed(plan)["db"]) == {"a": SENSITIVE, "zone": "east"}
    assert not leaked([PASSWORD, made], every_format(plan))


def test_no_slice_of_a_secret_gets_through_a_later_step():
    draw = random.Random(4)
    for _ in range(10):
        secret = "".join(draw.choices("abcdefXYZ0123456789", k=24))
        start = draw.randrange(12)
        part = f'option("params").oxr.spec.password[{start}:{start + 10}]'
        first = kcl(f'items = [{{{META}, kind = "Context", data.k = {part}}}]', "first")
        plan = plan_of(bucket('a = option("params").ctx.k + "!"', "", first, password=secret))
        assert provider(composed(plan)["db"]) == {"a": SENSITIVE}
        assert secret[start : start + 10] not in every_format(plan)


def test_an_error_does_not_quote_what_is_made_from_a_secret():
    source = 'assert False, option("params").oxr.spec.password.upper()'
    plan = plan_of(store(kcl(source), password=PASSWORD))
    assert "KCL line 1: it fails with a message that" in messages(plan, "composition-failed")[0]
    assert PASSWORD.upper() not in every_format(plan)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ('a = {"${_made}" = True}', "db"),
        ("a = 1", "${_made}"),
        ('a = option("password").upper()', "db"),
    ],
)
def test_a_secret_stays_hidden_as_a_key_a_resource_name_or_an_argument(fields, name):
    secret = "k7Qz2xWv9pLm4Rt8Yb3n"
    source = kcl_bucket(fields, name, '_made = option("params").oxr.spec.password[2:].upper()')
    step = kcl(source, config={"arguments": [f"password={secret}"]})
    plan = plan_of(store(step, password=secret))
    assert list(actions(plan).values()) == ["create"]
    assert not leaked([secret[2:].upper()], every_format(plan))


ID = f"{STATUS}\n_id = _net?.status?.atProvider?.id"


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", '_id or "N"'),
        ("", '_id \\\n or "N"'),
        ("", "max(\n int(_id or 0),\n N\n)"),
        ("", "_id?[:N0]"),
        ('_one = "N"\n_other = _one', "_id or _other"),
        ('if True:\n    _other = "N"', "_id or _other"),
        ("_get = lambda found, other {\n found or other\n}", '_get(_id, "N")'),
        ("", "_id or _oxr.spec.size"),
        ("", "N if _oxr.status?.conditions else 0"),
    ],
)
def test_an_edit_that_an_unknown_value_hides_is_not_taken_for_no_change(before, value):
    old, new = (
        bucket(f"a = {value}".replace("N", n), f"{ID}\n{before.replace('N', n)}", NETWORK, size=n)
        for n in "23"
    )
    assert verdicts(plan_of(new, base=old)) == {"shop": "unknown"}


@pytest.mark.parametrize(
    ("edited", "verdict", "warnings"),
    [
        ({"before": "# Why\n\n_unused = 1"}, "unaffected", 0),
        ({"zone": "b"}, "unaffected", 0),
        ({"days": 2}, "changed", 0),
        ({"days": 2, "fallback": "y"}, "changed", 1),
    ],
)
def test_a_fallback_counts_only_if_it_is_edited(edited, verdict, warnings):
    def objects(before="", zone="a", days=1, fallback="x"):
        fields = f'a = _id or _oxr.spec.size or "{fallback}"\n        days = {days}'
        return bucket(fields, f"{ID}\n{before}", NETWORK, size=1, zone=zone)

    plan = plan_of(objects(**edited), base=objects())
    assert (verdicts(plan)["shop"], len(messages(plan, "assumed"))) == (verdict, warnings)


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        ('dig "resources" "net" "resource" "status" "id" "N" .observed', "changed"),
        ("if .observed.composite.resource.status.conditions }}N{{ end", "unknown"),
    ],
)
def test_a_template_hides_no_edit_behind_a_status_either(action, verdict):
    template = """apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: db}}
spec: {forProvider: {a: "{{ %s }}" }}"""
    old, new = (store(NETWORK, templating(template % action.replace("N", n))) for n in "23")
    assert verdicts(plan_of(new, base=old)) == {"shop": verdict}
