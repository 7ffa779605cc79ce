"""Functions that are called over gRPC, against a real server on loopback."""

import json

import pytest

from diffs.expand.crossplane.functions.opaque.answer import Caller
from diffs.expand.crossplane.functions.remote import RemoteFunction
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.functions.template_request import build_request
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.traced import Traced
from diffs.load.excerpt import Excerpt
from diffs.model.endpoints import parse_endpoints
from diffs.model.errors import TopoplanError
from diffs.model.resource import Resource
from diffs.model.values import SENSITIVE, UNKNOWN
from tests.support.compositions import (
    actions,
    composed,
    composite,
    composition,
    converged,
    messages,
    patching,
    provider,
    resource,
    step,
    verdicts,
    xrd,
)
from tests.support.functions import running_function
from tests.support.leaks import every_format
from tests.support.loopback import self_signed
from tests.support.plans import plan_of
from tests.support.repositories import run

PASSWORD = "correct-horse-9-battery"
NETWORK = patching(resource("net", kind="Network"))


@pytest.fixture(scope="module")
def address():
    with running_function() as found:
        yield found


def store(*earlier, days=7, **spec):
    return [xrd(), composition(*earlier, step("buckets", days=days)), composite(**spec)]


def calling(address, *sides, **more):
    return plan_of(*sides, functions=parse_endpoints([f"function-buckets={address}"]), **more)


def test_an_edit_of_the_input_changes_the_resource_and_is_named(address):
    (field,) = composed(calling(address, store(days=30), store()))["db"].fields
    assert (field.before, field.after) == (7, 30)
    assert (field.because[0].patch, field.because[0].source) == ("buckets", "input.days")


def test_a_stored_status_is_sent_and_earlier_resources_stay(address):
    current = converged(
        [xrd(), composition(NETWORK), composite()], {"net": {"atProvider": {"id": "n"}}}
    )
    plan = calling(address, store(NETWORK), current=current)
    assert actions(plan) == {"net": "unchanged", "db": "create"}
    assert provider(composed(plan)["db"])["network"] == "n"


def test_an_unknown_value_is_not_sent_as_its_marker(address):
    fields = provider(composed(calling(address, store(NETWORK)))["db"])
    assert fields == {"days": 7, "network": UNKNOWN}


def test_the_function_gets_what_it_asks_for_and_an_edit_of_that_counts(address):
    def site(zone):
        return {
            "apiVersion": "example.org/v1",
            "kind": "Site",
            "metadata": {"name": "eu"},
            "zone": zone,
        }

    plan = calling(address, site("b"), current=[*store(site="eu"), site("a")])
    assert provider(composed(plan)["db"])["zone"] == "b"
    assert messages(calling(address, store(site="eu")), "unknown-resources")


def test_the_same_request_is_sent_once(address):
    (endpoint,) = parse_endpoints([f"function-buckets={address}"])
    written = Excerpt.of(Resource(step("buckets")))
    caller, xr = Caller(RemoteFunction(written, endpoint)), Traced(composite(act="count"))
    pipeline = PipelineRun(xr, {}, None, CompositionBudget())
    request = build_request(pipeline, written, {}, with_details=False)
    first, again = (caller.answer(request, pipeline).response for _ in range(2))
    xr.body["spec"]["size"] = 2
    assert first == again != caller.answer(request, pipeline).response


def test_secrets_stay_hidden_in_fields_and_in_results(address):
    plan = calling(address, store(password=PASSWORD))
    assert provider(composed(plan)["db"]) == {"days": 7, "login": SENSITIVE}
    failed = calling(address, store(password=PASSWORD, act="fatal"))
    assert "made from a secret" in messages(failed, "composition-failed")[0]
    shown = every_format(plan) + every_format(failed)
    assert PASSWORD.upper() not in shown
    assert PASSWORD[::-1] not in shown


@pytest.mark.parametrize(
    ("act", "verdict", "code", "said"),
    [
        ("fatal", "error", "composition-failed", "fatal result: cannot use taht"),
        ("raise", "error", "composition-failed", "a bug"),
        ("hang", "unknown", "unknown-function", "does not answer within 2 seconds"),
        ("warn", "created", "function-warning", "the zone is full"),
    ],
)
def test_a_bad_answer_costs_only_its_own_composite(address, monkeypatch, act, verdict, code, said):
    monkeypatch.setenv("TOPOPLAN_MAX_FUNCTION_SECONDS", "2")
    plan = calling(address, [*store(act=act), composite("sound")])
    assert verdicts(plan) == {"shop": verdict, "sound": "created"}
    assert said in messages(plan, code)[0]


def test_a_function_that_dies_deletes_nothing():
    current = converged([xrd(), composition(NETWORK), composite(act="die")])
    with running_function() as address:
        plan = calling(address, store(act="die"), current=current)
    assert (verdicts(plan), actions(plan)) == ({"shop": "unknown"}, {})
    assert "has stopped" in messages(plan, "unknown-function")[0]


def test_one_server_does_not_stand_for_two_versions_of_a_function(address):
    def function(tag):
        identity = {"apiVersion": "pkg.crossplane.io/v1", "kind": "Function"}
        spec = {"package": f"registry.example/a/function-buckets:{tag}"}
        return identity | {"metadata": {"name": "function-buckets"}, "spec": spec}

    plan = calling(address, [*store(), function("v2")], [*store(), function("v1")])
    assert "another version" in messages(plan, "unknown-function")[0]


def test_mutual_tls(tmp_path, monkeypatch):
    for side in ("server", "stranger"):
        certificate, key = self_signed()
        (tmp_path / side).mkdir()
        for name, data in {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key}.items():
            (tmp_path / side / name).write_bytes(data)
    with running_function(tmp_path / "server") as address:
        monkeypatch.setenv("TOPOPLAN_FUNCTION_CERTS", str(tmp_path / "server"))
        assert verdicts(calling(f"grpcs://{address}", store())) == {"shop": "created"}
        assert "without TLS" in messages(calling(address, store()), "unknown-function")[0]
        monkeypatch.setenv("TOPOPLAN_FUNCTION_CERTS", str(tmp_path / "stranger"))
        assert verdicts(calling(f"grpcs://{address}", store())) == {"shop": "unknown"}


def test_an_upload_cannot_name_a_function(address):
    annotations = {
        "render.crossplane.io/runtime": "Development",
        "render.crossplane.io/runtime-development-target": address,
    }
    metadata = {"name": "function-buckets", "annotations": annotations}
    function = {"apiVersion": "pkg.crossplane.io/v1", "kind": "Function", "metadata": metadata}
    assert (
        "--function function-buckets="
        in messages(plan_of([*store(), function]), "unknown-function")[0]
    )


def test_the_command_takes_the_flag(address, tmp_path):
    (tmp_path / "all.json").write_text(json.dumps(store()))
    result = run(tmp_path, "plan", "-f", "all.json", "--function", f"function-buckets={address}")
    assert (result.returncode, "days: 7" in result.stdout) == (1, True)
    result = run(tmp_path, "plan", "-f", "all.json", "--function", "function-buckets")
    assert (result.returncode, "NAME=HOST:PORT" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "uses_tls"),
    [
        ("a=localhost:9443", False),
        ("a=[::1]:9443", False),
        ("a=functions.example:9443", True),
        ("a=grpc://functions.example:9443", False),
        ("a=grpcs://127.0.0.1:9443", True),
    ],
)
def test_tls_is_the_default_beyond_this_machine(text, uses_tls):
    assert parse_endpoints([text])[0].uses_tls == uses_tls


@pytest.mark.parametrize(
    "texts", [["a"], ["a=host"], ["a=host:0"], ["a=unix:/a:1"], ["a=b:1", "a=c:1"]]
)
def test_a_bad_address_is_refused(texts):
    with pytest.raises(TopoplanError):
        parse_endpoints(texts)
