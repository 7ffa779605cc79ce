"""Submitted values that are known only after apply, or encrypted with SOPS."""

import json
import random
from pathlib import Path

import pytest

from diffs.gotemplate.unknown import tagged
from diffs.load.documents import parse_documents
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import get_at, leaves
from diffs.model.values import SENSITIVE, UNKNOWN, clone
from diffs.report.document import dump
from tests.support.appliers import actions, codes, job
from tests.support.objects import config_map, deployment, env, named, secret
from tests.support.plans import plan_of

SEEDS = Path(__file__).parents[2] / "conformance" / "apply" / "seeds.yaml"
ENV = ("spec", "template", "spec", "containers", 0, "env")


def with_value(body, path, value):
    body = clone(body)
    get_at(body, path[:-1])[path[-1]] = value
    return body


def stored(body):
    """The object as a snapshot has it, once the body has been applied."""
    return apply_merge_patch(plan_of(body).changes[0].after, {"metadata": {"uid": "1"}})


def seeds_with_an_unknown_value():
    rng = random.Random(16)
    for document in parse_documents(SEEDS.read_text(), "seeds.yaml"):
        body = apply_merge_patch({"metadata": {"name": "seed"}}, document.value)
        if plan_of(body).blocked:
            continue
        paths = [path for path, _ in leaves(body) if path[0] not in ("apiVersion", "kind")]
        for path in rng.sample(paths, min(len(paths), 8)):
            if path != ("metadata", "name"):
                yield body, path


def test_no_unknown_value_is_a_rejection_or_shows_its_stand_in():
    faults = []
    for body, path in seeds_with_an_unknown_value():
        vague = with_value(body, path, UNKNOWN)
        created, edited = (plan_of(vague, base).changes[0] for base in (None, body))
        if (created.action, edited.action) != ("create", "update") or not created.unknown:
            faults.append((body["kind"], path, created.error, edited.action, edited.error))
        elif any(field.after != UNKNOWN for field in edited.fields) and len(edited.fields) == 1:
            faults.append((body["kind"], path, edited.fields))
    assert faults == [], "\n".join(map(str, faults))


def test_unknown_values_are_listed_in_numbers_names_text_and_base64():
    web = deployment(replicas=UNKNOWN, env=env(URL=f"https://{UNKNOWN}/x"))
    ports = [{"name": name, "port": UNKNOWN} for name in "ab"]
    service = named("v1", "Service", f"web-{UNKNOWN}", spec={"ports": ports})
    keys = named("v1", "Secret", "keys", data={"a": UNKNOWN}, stringData={"b": UNKNOWN, "c": "x"})
    plan = plan_of([web, service, keys, config_map(**{f"{UNKNOWN}.txt": "1"})])
    web, service, keys, settings = plan.changes
    assert not plan.blocked
    assert set(web.unknown) == {("spec", "replicas"), (*ENV, 0, "value")}
    assert get_at(web.after, (*ENV, 0, "value")) == f"https://{UNKNOWN}/x"
    assert service.after["metadata"]["name"] == f"web-{UNKNOWN}"
    assert {port["targetPort"] for port in service.after["spec"]["ports"]} == {UNKNOWN}
    assert keys.after["data"] == {"a": UNKNOWN, "b": UNKNOWN, "c": SENSITIVE}
    assert settings.after["data"] == {f"{UNKNOWN}.txt": "1"}


def test_an_unknown_value_hides_no_other_fault():
    assert actions(plan_of(deployment(replicas=-1, env=env(A=UNKNOWN)))) == {"web": "rejected"}
    assert actions(plan_of(deployment(imag="x", env=env(A=UNKNOWN)))) == {"web": "rejected"}


def test_an_unknown_value_may_equal_an_immutable_one():
    assert actions(plan_of(job(tag=UNKNOWN), job())) == {"migrate": "update"}


@pytest.mark.parametrize("has_snapshot", [False, True])
def test_the_same_unknown_value_on_both_sides_is_no_change(has_snapshot):
    def web(host, port, replicas=2):
        return deployment(replicas=replicas, env=env(HOST=host), ports=[{"containerPort": port}])

    current = stored(web("shop.example", 80)) if has_snapshot else None
    old = web(f"shop.{UNKNOWN}", UNKNOWN)
    assert not plan_of(old, old, current).has_changes
    change = plan_of(web(f"shop.{UNKNOWN}", UNKNOWN, 3), old, current).changes[0]
    assert [field.path for field in change.fields] == [("spec", "replicas")]


def test_an_unknown_name_on_both_sides_is_no_change():
    vague = config_map(f"settings-{UNKNOWN}", a="1")
    assert not plan_of(vague, vague, config_map("settings-eu", a="1")).has_changes


def test_one_tagged_value_replacing_another_is_a_change():
    change = plan_of(config_map(a=tagged(2)), config_map(a=tagged(1))).changes[0]
    assert [(field.before, field.after) for field in change.fields] == [(UNKNOWN, UNKNOWN)]


def test_against_a_stored_value_the_result_is_unknown():
    plan = plan_of(config_map(a=UNKNOWN), current=stored(config_map(a="1")))
    assert [(field.before, field.after) for field in plan.changes[0].fields] == [("1", UNKNOWN)]
    assert plan.changes[0].unknown == (("data", "a"),)
    assert "not-compared" in codes(plan)
    assert not plan.blocked


def encrypted(body, **plain_by_key):
    section = "stringData" if "stringData" in body else "data"
    values = {
        key: f"ENC[AES256_GCM,data:{text},iv:aXY=,tag:dGFn,type:str]"
        for key, text in plain_by_key.items()
    }
    return body | {section: values, "sops": {"mac": f"ENC[{values}]", "version": "3.9.0"}}


@pytest.mark.parametrize("applier", ["auto", "flux"])
@pytest.mark.parametrize("body", [secret(), named("v1", "Secret", "db"), config_map()])
def test_a_sops_file_is_an_update_by_key_with_hidden_values(body, applier):
    old = encrypted(body, same="c2FtZQ==", edited="b2xkb2xk", gone="Z29uZQ==")
    new = encrypted(body, same="c2FtZQ==", edited="bmV3bmV3", added="YWRkZWQ=")
    plan = plan_of(new, old, applier=applier)
    change = plan.changes[0]
    assert [(field.op, field.path[-1]) for field in change.fields] == [
        ("add", "added"),
        ("change", "edited"),
        ("remove", "gone"),
    ]
    assert set(change.after["data"].values()) == {SENSITIVE}
    assert "sops" not in change.after
    assert b"ENC[" not in dump(plan)
    assert b"ENC[" not in dump(plan_of(job(), old, applier=applier))
    assert not plan_of(old | {"sops": {"mac": "new"}}, old, applier=applier).has_changes


def test_the_stored_plaintext_of_an_encrypted_value_is_hidden():
    current = stored(config_map(a="plum-ladder", b="fern-bucket", c="otter-anchor"))
    old = encrypted(config_map(), a="YQ==", b="Yg==", c="Yw==")
    plan = plan_of(encrypted(config_map(), a="YQ==", b="bmV3"), old, current)
    assert [field.path[-1] for field in plan.changes[0].fields] == ["b", "c"]
    shown = json.dumps(json.loads(dump(plan)))
    assert not any(word in shown for word in ("plum", "fern", "otter"))


def test_kubectl_refuses_a_sops_file():
    plan = plan_of(encrypted(secret(), a="YQ=="), applier="kubectl")
    assert actions(plan) == {"credentials": "rejected"}
