"""Verdicts that need more than the edited object: its autoscaler, its API, its history."""

import pytest

from tests.support.emulation import GADGET, changed, example
from tests.support.fleets import codes, message
from tests.support.live import make
from tests.support.plans import plan_of

WEB = example("Deployment", "spec: {replicas: null}")
STORED = "metadata: {uid: '7'}"


def autoscaler(kind="HorizontalPodAutoscaler", target=WEB):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target["metadata"]["name"]}
    version, bounds = "autoscaling/v2", {"minReplicas": 10, "maxReplicas": 40}
    if kind == "ScaledObject":
        version, bounds = "keda.sh/v1alpha1", {"minReplicaCount": 10}
        reference = {"name": reference["name"]}
    body = make(version, kind, "scaler", spec={"scaleTargetRef": reference} | bounds)
    body["metadata"]["namespace"] = target["metadata"]["namespace"]
    return body


def with_replicas(count):
    return changed(WEB, f"spec: {{replicas: {count}}}")


def actions(plan):
    return sorted((change.kind, change.action) for change in plan.changes)


@pytest.mark.parametrize("strategy", ["auto", "two-way"])
@pytest.mark.parametrize("kind", ["HorizontalPodAutoscaler", "ScaledObject"])
@pytest.mark.parametrize("count", [1, 10])
def test_replicas_added_beside_an_autoscaler_are_a_change(kind, count, strategy):
    scaler = autoscaler(kind)
    plan = plan_of([with_replicas(count), scaler], base=[WEB, scaler], strategy=strategy)
    (field,) = next(change for change in plan.changes if change.kind == "Deployment").fields
    assert (field.path, field.op, field.after) == (("spec", "replicas"), "add", count)
    assert f"whatever count {kind} scaler has chosen (at least 10" in message(
        plan, "autoscaler-overridden"
    )
    assert "no-effect" not in codes(plan)


def test_replicas_that_take_over_from_a_deleted_autoscaler_are_a_change():
    plan = plan_of([with_replicas(1)], base=[WEB, autoscaler()])
    assert ("Deployment", "update") in actions(plan)
    assert "enough for the current load" in message(plan, "autoscaler-overridden")


def test_a_count_of_one_that_is_dropped_beside_an_autoscaler_is_a_change():
    plan = plan_of([WEB, autoscaler()], base=[with_replicas(1), autoscaler()])
    assert ("Deployment", "update") in actions(plan)
    assert "client-side apply sets the count to 1" in message(plan, "autoscaler-overridden")
    assert not plan_of([WEB, autoscaler()], base=[WEB, autoscaler()]).has_changes
    assert not plan_of([WEB], base=[with_replicas(1)]).has_changes


def test_a_snapshot_shows_the_count_that_is_overwritten():
    stored = changed(with_replicas(14), STORED)
    plan = plan_of([with_replicas(1), autoscaler()], current=[stored])
    assert (plan.changes[0].fields[0].before, plan.changes[0].fields[0].after) == (14, 1)
    assert "autoscaler-overridden" in codes(plan)


def test_an_autoscaler_is_not_mentioned_unless_the_edit_touches_its_count():
    scaler, other = autoscaler(), autoscaler(target=changed(WEB, "metadata: {name: other}"))
    relabelled = changed(with_replicas(2), "metadata: {labels: {a: b}}")
    for desired, base in (
        ([relabelled, scaler], [with_replicas(2), scaler]),
        ([with_replicas(1), scaler], [WEB]),
        ([with_replicas(1), other], [WEB, other]),
    ):
        assert "autoscaler-overridden" not in codes(plan_of(desired, base=base))


def test_an_untouched_object_of_a_removed_api_is_warned_of():
    budget = make("policy/v1beta1", "PodDisruptionBudget", "web", spec={"minAvailable": 1})
    plan = plan_of([budget, with_replicas(2)], base=[budget, WEB])
    assert "gone from Kubernetes 1.25 and later; use policy/v1" in message(plan, "removed-api")
    assert not plan.has_errors
    assert "removed-api" not in codes(plan_of([budget], current=[changed(budget, STORED)]))


@pytest.mark.parametrize("baseline", ["base", "current"])
@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "Ingress", "NetworkPolicy"])
def test_an_object_in_its_new_api_group_is_one_update(kind, baseline):
    new = example(kind)
    plan = plan_of([new], **{baseline: [new | {"apiVersion": "extensions/v1beta1"}]})
    assert actions(plan) == [(kind, "update")]
    assert ("apiVersion",) in [field.path for field in plan.changes[0].fields]
    assert not any("template" in field.path for field in plan.changes[0].fields)


def test_a_custom_kind_in_another_group_is_another_object():
    old, new = (make(f"{group}/v1", "Route", "web") for group in ("a.example", "b.example"))
    assert actions(plan_of([new], base=[old])) == [("Route", "create"), ("Route", "delete")]


def definition(*versions, stored=None):
    template = GADGET["spec"]["versions"][0]
    listed = [template | {"name": name, "storage": name == versions[0]} for name in versions]
    crd = GADGET | {"spec": GADGET["spec"] | {"versions": listed}}
    return changed(crd, STORED) | {"status": {"storedVersions": stored}} if stored else crd


def test_a_crd_may_not_drop_a_stored_version():
    (change,) = plan_of([definition("v2")], base=[definition("v1", "v2")]).changes
    assert 'status.storedVersions[0]: Invalid value: "v1": must appear' in change.error
    assert not plan_of([definition("v2", "v1")], base=[definition("v1", "v2")]).diagnostics


def test_whether_another_version_is_stored_is_known_only_from_a_cluster():
    plan = plan_of([definition("v2")], base=[definition("v2", "v1")])
    assert not plan.has_errors
    assert "remove version v1" in message(plan, "not-checked")
    for stored, is_refused in ((["v2"], False), (["v1", "v2"], True)):
        plan = plan_of(
            [definition("v2")],
            base=[definition("v2", "v1")],
            current=[definition("v2", "v1", stored=stored)],
        )
        assert (plan.has_errors, message(plan, "not-checked")) == (is_refused, "")


@pytest.mark.parametrize("edit", ["{fromTheFuture: true}", "{dnsPolicy: FromTheFuture}"])
def test_what_may_be_newer_than_the_schemas_points_to_live(edit):
    newer = changed(WEB, f"spec: {{template: {{spec: {edit}}}}}")
    error = plan_of([newer]).changes[0].error
    assert "checked against Kubernetes 1.34" in error
    assert "--live" in error
    plan = plan_of([changed(newer, "spec: {paused: true}")], current=[changed(newer, STORED)])
    assert [field.path for field in plan.changes[0].fields] == [("spec", "paused")]
    assert not plan.has_errors
