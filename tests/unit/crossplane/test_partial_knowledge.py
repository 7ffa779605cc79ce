"""Snapshots and inputs that lack a part, and mistakes that Crossplane does not report."""

import json

import pytest
from click.testing import CliRunner

from dashboard.cli.render import command as render
from diffs.planning.planner import render_generated
from tests.support.compositions import (
    API,
    RESOURCE_NAME,
    actions,
    composed,
    composite,
    composition,
    config,
    converged,
    environment,
    fmt,
    messages,
    patch,
    patching,
    provider,
    resource,
    step,
    templating,
    xrd,
)
from tests.support.plans import inputs_of, plan_of

CHILD = {"name": "child", "base": {"apiVersion": API, "kind": "XStore", "spec": {}}}
BUCKET = """\
apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: %s}}
spec: %s
"""


def observed(key, **metadata):
    identity = {"name": f"old-{key}", "annotations": {RESOURCE_NAME: key}}
    return resource(key, size=1)["base"] | {"metadata": identity | metadata}


def run_render(objects):
    arguments = ["--generated", "-o", "json", "-f", "-"]
    return CliRunner().invoke(render, arguments, input=json.dumps(objects))


def test_render_prints_the_rest_and_names_each_composite_that_fails():
    app = composition(patching(CHILD, resource("own")), kind="XApp")
    shared = [xrd(), xrd("XApp"), app, composition(step("cue"))]
    result = run_render([*shared, composite("first"), composite("app", "XApp")])
    assert [body["kind"] for body in json.loads(result.stdout)] == ["XStore", "Bucket"]
    first, nested = result.stderr.splitlines()
    assert "/first cannot be rendered" in first
    assert '/app/child cannot be rendered: step "cue"' in nested
    assert result.exit_code == 3
    nothing = run_render([*shared, composite("first")])
    assert (nothing.exit_code, nothing.stdout) == (2, "")


def test_a_claims_resources_are_found_without_its_composite():
    owner = {"apiVersion": API, "kind": "XStore", "name": "shop-k2x", "uid": "u-1"}
    labels = {"composite": "shop-k2x", "claim-name": "shop", "claim-namespace": "team"}
    metadata = {
        "labels": {f"crossplane.io/{key}": value for key, value in labels.items()},
        "ownerReferences": [owner | {"controller": True}],
    }
    current = [observed("db", **metadata), observed("gone", **metadata)]
    shared = [
        xrd(claim="Store"),
        composition(patching(resource("db", patch("metadata.uid", "id"), size=1))),
    ]
    desired = [*shared, composite("shop", "Store", "team")]
    plan = plan_of(desired, current=current)
    assert actions(plan) == {"db": "update", "gone": "delete"}
    assert provider(composed(plan)["db"]) == {"size": 1, "id": "u-1"}
    (rendered,) = render_generated(inputs_of(desired, current=current))
    assert (rendered["metadata"]["name"], rendered["spec"]["forProvider"]["id"]) == (
        "old-db",
        "u-1",
    )
    elsewhere = plan_of([*shared, composite("shop", "Store", "other")], current=current)
    assert actions(elsewhere) == {"db": "create"}


def test_resources_that_name_no_owner_belong_to_the_only_composite():
    desired = [xrd(), composition(patching(resource("db", size=2))), composite()]
    assert composed(plan_of(desired, current=[observed("db")]))["db"].name == "old-db"
    two = plan_of([*desired, composite("other")], current=[observed("db")])
    assert {change.action for change in two.changes} == {"create"}


def test_deleting_a_nested_composite_without_its_xrd_still_deletes_its_resources():
    def app(*resources):
        return composition(patching(resource("own"), *resources), kind="XApp")

    inner = [xrd(), composition(patching(resource("db")))]
    stored = converged([*inner, xrd("XApp"), app(CHILD), composite(kind="XApp")])
    plan = plan_of(app(), current=stored[len(inner) :])
    assert actions(plan) == {"own": "unchanged", "child": "delete", "db": "delete"}
    assert composed(plan)["db"].details["external_resource"] == "destroyed"


def test_a_nested_composite_without_its_xrd_is_said_not_to_be_followed():
    base = CHILD["base"] | {"spec": {"compositionRef": {"name": "elsewhere"}}}
    app = composition(patching(CHILD | {"base": base}, resource("own")), kind="XApp")
    plan = plan_of([xrd("XApp"), app, composite(kind="XApp")])
    (message,) = messages(plan, "not-followed")
    assert "XStore itself composes" in message


def test_deleting_what_is_named_like_a_composite_is_said_not_to_be_followed():
    def app(*resources):
        outer = composition(patching(resource("own"), *resources), kind="XApp")
        return [xrd("XApp"), outer, composite(kind="XApp")]

    assert "XStore" in messages(plan_of(app(), base=app(CHILD)), "not-followed")[0]


def test_a_claim_from_git_is_known_by_its_stored_self():
    stored = composite("shop", "Store", "team", size=1, compositionRef={"name": "xstore"})
    plan = plan_of(composite("shop", "Store", "team", size=2), current=[stored])
    assert messages(plan, "unknown-definition")


@pytest.mark.parametrize("kind", ["Composition", "EnvironmentConfig"])
def test_deleting_what_a_composite_uses_makes_it_fail(kind):
    used = composition(environment("site"), patching(resource("db")))
    old = [xrd(), used, config("site", zone="a"), composite()]
    plan = plan_of([body for body in old if body["kind"] != kind], base=old)
    (message,) = messages(plan, "composition-failed")
    assert kind in message
    assert message.endswith("which this plan deletes.")
    assert not actions(plan)


def test_a_namespaced_resource_has_no_deletion_policy(edit):
    def site(*resources):
        used = composition(patching(resource("own"), *resources))
        return [xrd(version="v2"), used, composite(namespace="team")]

    plan = edit(site(resource("db", spec={"deletionPolicy": "Orphan"})), site())
    assert composed(plan)["db"].details["external_resource"] == "destroyed"


def test_dropping_the_last_unnamed_resource_leaves_it_behind():
    def site(*kinds):
        bases = [{"base": resource("", kind=kind)["base"]} for kind in kinds]
        return [xrd(), composition(resources=bases), composite()]

    plan = plan_of(site("Bucket"), base=site("Bucket", "Queue"))
    (message,) = messages(plan, "abandoned")
    assert "Queue" in message
    assert not plan.summary.get("delete")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (patching(resource("db", patch("spec.size", "size", fmt("%dGi")))), "`%!`"),
        (templating(BUCKET % ("db", "{forProvider: {size: a{{ .typo }}}}")), "`<no value>`"),
    ],
)
def test_a_misprint_is_a_warning(written, expected):
    plan = plan_of([xrd(), composition(written), composite(size=3)])
    (message,) = messages(plan, "misprint")
    assert message.startswith(f"spec.forProvider.size is written with {expected}")
    assert not plan.blocked


def test_connection_details_are_unknown_where_the_namespace_is():
    reading = '{key: "{{ index (getComposedConnectionDetails . "a") "key" }}"}'
    text = BUCKET % ("a", "{writeConnectionSecretToRef: {name: a}}") + "---\n"
    plan = plan_of([composition(templating(text + BUCKET % ("b", reading))), composite()])
    assert composed(plan)["b"].unknown == (("spec", "key"),)


def test_a_field_that_the_provider_fills_in_is_unknown_and_not_missing():
    def site(field):
        export = patch(f"spec.forProvider.{field}", "status.id", kind="ToCompositeFieldPath")
        user = resource("db", patch("status.id", "id", fromFieldPath="Required"))
        return [xrd(), composition(patching(resource("net", export), user)), composite()]

    assert composed(plan_of(site("vpcId")))["db"].unknown == (("spec", "forProvider", "id"),)
    plan = plan_of(site("subnetId"), base=site("vpcId"))
    assert actions(plan) == {"net": "unchanged", "db": "update"}


def test_a_composed_secret_is_read_as_the_server_stores_it(edit):
    def site(text):
        base = {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "team"}}
        export = patch("data.key", "status.key", kind="ToCompositeFieldPath")
        secret = {"name": "s", "base": base | {"stringData": {"key": text}}, "patches": [export]}
        user = resource("db", patch("status.key", "key"))
        return [xrd(), composition(patching(secret, user)), composite()]

    change = composed(edit(site("first-value"), site("other-value")))["db"]
    assert (change.action, provider(change)) == ("update", {"key": "(sensitive)"})


def test_a_composition_for_another_version_is_not_a_candidate():
    older = composition(patching(resource("older")), name="older")
    older["spec"]["compositeTypeRef"]["apiVersion"] += "alpha1"
    plan = plan_of([xrd(), older, composition(patching(resource("db"))), composite()])
    assert actions(plan) == {"db": "create"}
