import pytest

from tests.support.fleets import Fleet, codes, converged, fates, message, rollouts
from tests.support.plans import plan_of

DEFER = {"annotations": {"topology.cluster.x-k8s.io/defer-upgrade": ""}}
HOLD = {"annotations": {"topology.cluster.x-k8s.io/hold-upgrade-sequence": ""}}
CHAIN = ["v1.33.2", "v1.34.0", "v1.34.5", "v1.35.1", "v1.36.0", "v1.37.3"]


def upgrade(fleet, version):
    base = fleet.objects()
    fleet.topology()["version"] = version
    return plan_of(fleet.objects(), base=base)


def stages(plan):
    return [(rollout.topology_name, rollout.stage) for rollout in plan.rollouts]


def test_the_control_plane_goes_first_then_workers_in_order():
    plan = upgrade(Fleet(), "v1.34.0")
    assert stages(plan) == [(None, 1), ("a", 2), ("b", 3)]
    assert [rollout.machines for rollout in plan.rollouts] == [3, 2, 2]
    assert plan.rollouts[1].reasons[0].message == "Kubernetes v1.33.2 to v1.34.0"


def test_concurrency_puts_workers_in_one_stage():
    fleet = Fleet()
    annotations = {"topology.cluster.x-k8s.io/upgrade-concurrency": "2"}
    fleet.clusters["alpha"]["metadata"]["annotations"] = annotations
    assert stages(upgrade(fleet, "1.34.0")) == [(None, 1), ("a", 2), ("b", 2)]


@pytest.mark.parametrize(("metadata", "rolled"), [(DEFER, [None, "b"]), (HOLD, [None])])
def test_a_held_group_takes_no_other_change_either(metadata, rolled):
    fleet = Fleet()
    base = fleet.objects()
    fleet.groups()[0]["metadata"] = metadata
    fleet.topology()["version"] = "v1.34.0"
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), base=base)
    assert [rollout.topology_name for rollout in plan.rollouts] == rolled
    assert fates(plan)["a"] == "held"


def test_a_deferral_holds_nothing_without_an_upgrade():
    fleet = Fleet()
    fleet.groups()[0]["metadata"] = DEFER
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    assert stages(plan_of(fleet.objects(), base=base)) == [("a", 1), ("b", 1)]


def test_a_chained_upgrade_visits_each_minor_and_workers_every_third():
    fleet = Fleet()
    fleet.spec["kubernetesVersions"] = CHAIN
    plan = upgrade(fleet, "v1.37.3")
    control_plane, workers, _ = (rollout.reasons[0].message for rollout in plan.rollouts)
    assert "by way of v1.34.5, v1.35.1, v1.36.0, replacing machines 4 times" in control_plane
    assert "by way of v1.36.0, replacing machines 2 times" in workers


def test_a_deferred_worker_stops_a_chained_upgrade_at_the_skew_limit():
    fleet = Fleet()
    fleet.spec["kubernetesVersions"] = CHAIN
    fleet.groups()[0]["metadata"] = DEFER
    plan = upgrade(fleet, "v1.37.3")
    assert [rollout.topology_name for rollout in plan.rollouts] == [None, "b"]
    assert all("to v1.36.0" in rollout.reasons[0].message for rollout in plan.rollouts)


@pytest.mark.parametrize(
    ("version", "why"),
    [("v1.35.0", "skips a minor"), ("v1.33.1", "decreased"), ("latest", "semantic version")],
)
def test_versions_that_the_webhook_refuses(version, why):
    plan = upgrade(Fleet(), version)
    assert why in message(plan, "rejected")
    assert rollouts(plan) == []


def test_without_the_version_check_a_skipped_minor_stops_the_controller():
    fleet = Fleet()
    unchecked = {"unsafe.topology.cluster.x-k8s.io/disable-update-version-check": ""}
    fleet.clusters["alpha"]["metadata"]["annotations"] = unchecked
    assert codes(upgrade(fleet, "v1.35.0"), "error") == {"upgrade-failed"}


def test_files_cannot_show_what_waited_behind_a_deferral():
    fleet = Fleet()
    fleet.groups()[0]["metadata"] = DEFER
    base = fleet.objects()
    del fleet.groups()[0]["metadata"]
    plan = plan_of(fleet.objects(), base=base)
    assert "MachineDeployment a is no longer held" in message(plan, "hidden-rollout")
    assert "no-effect" not in codes(plan)


def test_a_snapshot_shows_the_upgrade_that_waited():
    fleet = Fleet()
    fleet.groups()[0]["metadata"] = DEFER
    current = converged(fleet.objects())
    behind = next(
        o for o in current if o["kind"] == "MachineDeployment" and "-a-" in o["metadata"]["name"]
    )
    behind["spec"]["template"]["spec"]["version"] = "v1.32.9"
    assert rollouts(plan_of(fleet.objects(), current=current)) == []
    fleet.topology()["version"] = "v1.34.0"
    assert "until MachineDeployment a has reached" in message(
        plan_of(fleet.objects(), current=current), "rejected"
    )
    fleet.topology()["version"] = "v1.33.2"
    del fleet.groups()[0]["metadata"]
    assert stages(plan_of(fleet.objects(), current=current)) == [("a", 1)]


@pytest.mark.parametrize(
    ("holder", "version", "rolled"),
    [
        ("machineDeployment", "v1.35.1", [None]),
        ("machineDeployment", "v1.33.2", []),
        ("controlPlane", "v1.34.5", []),
        ("controlPlane", "v1.35.1", [None]),
    ],
)
def test_an_upgrade_gets_as_far_as_the_version_that_a_patch_fails_on(holder, version, rolled):
    fleet = Fleet()
    fleet.spec["kubernetesVersions"] = CHAIN
    base = fleet.objects()
    fleet.topology()["version"] = "v1.35.1"
    source = (
        f'{{{{ if eq .builtin.{holder}.version "{version}" }}}}{{{{ fail "no" }}}}{{{{ end }}}}'
    )
    target = fleet.control_plane if holder == "controlPlane" else fleet.bootstrap
    fleet.patch("guard", "x", target=target, enabledIf=source)
    plan = plan_of(fleet.objects(), base=base)
    assert [name for *_, name in rollouts(plan)] == rolled
    assert codes(plan, "error") == {"patch-failed"}
    if rolled and holder == "controlPlane":
        assert plan.rollouts[0].reasons[0].message == "Kubernetes v1.33.2 to v1.34.5"


@pytest.mark.parametrize(("at_once", "rolled"), [("1", [None]), ("2", [None, "b"])])
def test_a_refused_worker_keeps_its_turn_in_an_upgrade(at_once, rolled):
    fleet = Fleet()
    annotations = {"topology.cluster.x-k8s.io/upgrade-concurrency": at_once}
    fleet.clusters["alpha"]["metadata"]["annotations"] = annotations
    base = fleet.objects()
    fleet.topology()["version"] = "v1.34.0"
    only_a = '{{ eq .builtin.machineDeployment.topologyName "a" }}'
    fleet.patch("empty", "[]", "/spec/template/spec/files", enabledIf=only_a)
    plan = plan_of(fleet.objects(), base=base)
    assert [name for *_, name in rollouts(plan)] == rolled
    assert "reconcile-failed" in codes(plan, "error")
