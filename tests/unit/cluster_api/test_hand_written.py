"""Groups and templates that are written by hand: defaults, renames and managed control planes."""

import pytest

from diffs.model.paths import describe
from tests.support.fleets import (
    CONTROL_PLANE,
    CORE,
    INFRA,
    Fleet,
    codes,
    hand_written,
    machine_template,
    manifest,
    message,
    rollouts,
)
from tests.support.plans import plan_of

BOUNDS = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
MACHINES = {"machineTemplate": {"infrastructureRef": {"kind": "DevMachineTemplate", "name": "m"}}}


def group(kind, bounds=None, **spec):
    annotations = dict(zip(map(BOUNDS.format, ("min", "max")), bounds or (), strict=False))
    version = CONTROL_PLANE if kind.endswith("ControlPlane") else CORE
    target = {"apiGroup": version.partition("/")[0], "kind": kind, "name": "one"}
    cluster = manifest(
        CORE, "Cluster", "one", {"controlPlaneRef": target} if version != CORE else {}
    )
    spec = {"clusterName": "one"} | spec if version == CORE else spec
    return [cluster, manifest(version, kind, "one", spec, annotations=annotations)]


def edits(plan):
    return {
        (describe(field.path), field.before, field.after)
        for change in plan.changes
        for field in change.fields
        if field.path[0] == "spec"
    }


def risks(plan):
    return " ".join(risk.message for risk in plan.risks)


@pytest.mark.parametrize(
    "kind",
    ["MachineDeployment", "MachinePool", "MachineSet", "KubeadmControlPlane", "RKE2ControlPlane"],
)
def test_dropped_replicas_fall_to_one(kind):
    plan = plan_of(group(kind, version="v1.33.2"), base=group(kind, version="v1.33.2", replicas=5))
    assert edits(plan) == {("spec.replicas", 5, 1)}
    assert "from 5 to 1, which deletes machines" in risks(plan)
    assert plan.owners[0].groups[0].note == "scales from 5 to 1"


@pytest.mark.parametrize(
    ("bounds", "count"), [(("3", "20"), 12), (("3", "8"), 8), (("15", "20"), 15)]
)
def test_dropped_replicas_stay_within_an_autoscalers_bounds(bounds, count):
    plan = plan_of(group("MachineDeployment", bounds), base=group("MachineDeployment", replicas=12))
    assert plan.changes[1].after["spec"]["replicas"] == count
    assert ("deletes machines" in risks(plan)) == (count < 12)
    assert not codes(plan, "warning")


def test_writing_out_or_dropping_the_default_changes_nothing():
    sides = group("MachineDeployment"), group("MachineDeployment", replicas=1)
    assert not plan_of(*sides).has_changes
    assert not plan_of(*reversed(sides)).has_changes


def test_replicas_added_beside_an_autoscaler_are_warned_of():
    bounds = ("3", "20")
    plan = plan_of(
        group("MachineDeployment", bounds, replicas=1), group("MachineDeployment", bounds)
    )
    assert plan.has_changes
    assert "sets spec.replicas to 1" in message(plan, "autoscaler-overridden")


def test_an_unknown_providers_default_is_warned_of():
    plan = plan_of(
        group("OwnControlPlane", **MACHINES), group("OwnControlPlane", replicas=3, **MACHINES)
    )
    assert "count of 3" in message(plan, "replicas-defaulted")


@pytest.mark.parametrize(
    ("kind", "shared", "before", "after"),
    [
        (
            "AWSManagedControlPlane",
            {},
            {"additionalTags": {"a": "1"}},
            {"logging": {"audit": True}},
        ),
        ("KamajiControlPlane", {}, {"replicas": 3}, {"replicas": 2, "addons": {"coreDNS": {}}}),
        ("RKE2ControlPlane", MACHINES, {}, {"rolloutStrategy": {"type": "RollingUpdate"}}),
        ("OwnControlPlane", MACHINES, {}, {"rollout": {"strategy": {"type": "RollingUpdate"}}}),
    ],
)
def test_a_setting_that_makes_no_machine_is_no_risk(kind, shared, before, after):
    plan = plan_of(group(kind, **shared, **after), base=group(kind, **shared, **before))
    assert plan.has_changes
    assert (plan.rollouts, plan.risks) == ((), ())


def test_any_other_setting_of_a_control_plane_with_machines_may_replace_them():
    for edit in ({"cni": "b"}, {"rollout": {"after": "2031-01-01T00:00:00Z"}}):
        plan = plan_of(
            group("OwnControlPlane", **MACHINES, **edit), group("OwnControlPlane", **MACHINES)
        )
        assert rollouts(plan, "provider-dependent") == [("one", "OwnControlPlane", None)]


@pytest.mark.parametrize(
    ("edit", "has_effect"),
    [({"image": "other"}, True), ({"replicas": 9}, True), ({"replicas": 2}, False)],
)
def test_a_bootstrap_edit_has_an_effect_if_its_group_makes_machines(edit, has_effect):
    plan = plan_of(hand_written(verbosity=2, **edit), base=hand_written())
    assert ("no-effect" not in codes(plan)) == has_effect


def templates(plan):
    found = (c for c in plan.changes if c.kind == "DevMachineTemplate" and c.origin.by == "input")
    return sorted((change.name, change.action) for change in found)


def test_a_renamed_template_is_one_replacement():
    base = [*hand_written(), machine_template("node", "os:1")]
    plan = plan_of([*hand_written(image="node-2"), machine_template("node-2", "os:2")], base=base)
    assert templates(plan) == [("node-2", "replace")]
    assert ("spec.template.spec.backend.docker.customImage", "os:1", "os:2") in edits(plan)
    assert {reason.message for rollout in plan.rollouts for reason in rollout.reasons} == {
        "new DevMachineTemplate: backend.docker.customImage changes"
    }


def test_a_deleted_template_that_is_still_used_stays_a_deletion():
    desired = [*hand_written(image="node-2"), machine_template("node-2", "os:2")]
    desired[1] = hand_written()[1]
    plan = plan_of(desired, base=[*hand_written(), machine_template("node", "os:1")])
    assert templates(plan) == [("node", "delete"), ("node-2", "create")]


def test_a_template_renamed_in_a_class_is_one_replacement():
    fleet = Fleet()
    base = fleet.objects()
    fleet.machine["metadata"]["name"] = "node-2"
    for holder in (
        fleet.worker["infrastructure"],
        fleet.spec["controlPlane"]["machineInfrastructure"],
    ):
        holder["templateRef"]["name"] = "node-2"
    assert templates(plan_of(fleet.objects(), base=base)) == [("node-2", "replace")]


def test_a_class_without_a_template_reference_says_where():
    fleet = Fleet()
    fleet.worker["infrastructure"] = {"ref": {"apiVersion": INFRA}}
    base = fleet.objects()
    fleet.groups()[0]["replicas"] = 3
    found = message(plan_of(fleet.objects(), base=base), "missing-template")
    assert "no template at spec.workers.machineDeployments[class=standard].infrastructure" in found


def test_a_deleted_cluster_without_its_class_counts_a_group_without_replicas_as_one():
    fleet = Fleet()
    del fleet.groups()[0]["replicas"]
    plan = plan_of(hand_written(), base=[*hand_written(), fleet.clusters["alpha"]])
    deleted = next(owner for owner in plan.owners if owner.name == "alpha")
    assert {g.topology_name: g.machines for g in deleted.groups} == {None: 3, "a": 1, "b": 2}
