"""Edits that let go of machines which were outdated earlier."""

import pytest

from diffs.model.values import clone
from tests.support.fleets import (
    CORE,
    Fleet,
    codes,
    converged,
    hand_written,
    manifest,
    message,
)
from tests.support.plans import plan_of

ON_DELETE = {"rollout": {"strategy": {"type": "OnDelete"}}}


def counts(plan):
    return [(rollout.topology_name, rollout.machines) for rollout in plan.rollouts]


def paused_cluster(**edit):
    objects = hand_written(**edit)
    objects[0]["spec"]["paused"] = True
    return objects


def resume(current):
    cluster = clone(current[0])
    cluster["spec"]["paused"] = False
    return plan_of([cluster], current=current)


def test_files_cannot_show_what_waits_in_a_cluster_without_a_topology():
    plan = plan_of(hand_written(), base=paused_cluster())
    assert counts(plan) == []
    for group in ("the KubeadmControlPlane", "MachineDeployment web"):
        assert f"{group} is resumed" in message(plan, "hidden-rollout")


@pytest.mark.parametrize(("image", "rolled"), [("node", []), ("node-v2", [("web", 4)])])
def test_machine_sets_show_whether_a_paused_group_was_edited(image, rolled):
    spec = hand_written()[2]["spec"]
    labels = {"cluster.x-k8s.io/deployment-name": "web"}
    running = manifest(CORE, "MachineSet", "web-1", spec, labels=labels)
    plan = resume([*paused_cluster(image=image), running])
    assert counts(plan) == rolled
    assert "web" not in message(plan, "hidden-rollout")


def test_a_control_planes_status_shows_an_upgrade_that_waited():
    current = paused_cluster(version="v1.34.0")
    current[1]["status"] = {"version": "v1.33.2"}
    assert counts(resume(current)) == [(None, 3)]


@pytest.mark.parametrize(
    ("up_to_date", "seen", "rolled", "warns"),
    [(0, 4, [("a", 2)], False), (1, 3, [("a", 1)], False), (2, 4, [], False), (2, 3, [], True)],
)
def test_leaving_on_delete_replaces_what_the_status_shows_as_outdated(
    up_to_date, seen, rolled, warns
):
    fleet = Fleet()
    fleet.groups()[0] |= ON_DELETE
    current = converged(fleet.objects())
    group = next(body for body in current if body["kind"] == "MachineDeployment")
    group["metadata"]["generation"] = 4
    group["status"] = {"replicas": 2, "upToDateReplicas": up_to_date, "observedGeneration": seen}
    assert counts(plan_of(fleet.objects(), current=current)) == []
    del fleet.groups()[0]["rollout"]
    plan = plan_of(fleet.objects(), current=current)
    assert (counts(plan), "hidden-rollout" in codes(plan)) == (rolled, warns)


def test_renewing_certificates_earlier_may_replace_machines_now():
    desired = hand_written()
    desired[1]["spec"]["rollout"] = {"before": {"certificatesExpiryDays": 200}}
    assert "within 200 days" in message(plan_of(desired, base=hand_written()), "hidden-rollout")
    assert "hidden-rollout" not in codes(plan_of(hand_written(), base=desired))
