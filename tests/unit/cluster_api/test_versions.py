"""v1beta1 and v1beta2 side by side."""

import pytest

from diffs.expand.cluster_api.api.conversion import at_version, path_in
from diffs.expand.cluster_api.api.durations import to_duration, to_seconds
from diffs.expand.cluster_api.expander import convert
from diffs.model.values import clone
from tests.support.fleets import CORE, Fleet, converged, generated, manifest, message, rollouts
from tests.support.plans import plan_of


def in_v1beta1(fleet):
    old = clone([at_version(body, "v1beta1") for body in fleet.objects()])
    layout = next(body for body in old if body["kind"] == "ClusterClass")
    layout["spec"] = _relabelled(layout["spec"])
    return old


def _relabelled(value):
    if isinstance(value, dict):
        return {key: _relabelled(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_relabelled, value))
    return value.replace("v1beta2", "v1beta1") if isinstance(value, str) else value


def detailed():
    fleet = Fleet()
    conditions = [{"type": "Ready", "status": "False", "timeoutSeconds": 300}]
    fleet.worker["healthCheck"] = {"checks": {"unhealthyNodeConditions": conditions}}
    fleet.groups()[0]["deletion"] = {"order": "Oldest", "nodeDrainTimeoutSeconds": 90}
    fleet.topology()["controlPlane"]["deletion"] = {"nodeDeletionTimeoutSeconds": 3600}
    return fleet


def test_conversion_goes_there_and_back():
    for body in converged(detailed().objects()):
        assert at_version(at_version(body, "v1beta1"), "v1beta2") == body


@pytest.mark.parametrize("baseline", ["base", "current"])
@pytest.mark.parametrize(
    ("old_form", "new_form"),
    [(in_v1beta1, Fleet.objects), (Fleet.objects, in_v1beta1), (in_v1beta1, in_v1beta1)],
)
def test_only_the_edit_shows_across_versions(old_form, new_form, baseline):
    fleet = detailed()
    old = {baseline: old_form(fleet) if baseline == "base" else converged(old_form(fleet))}
    plan = plan_of(new_form(fleet), **old)
    assert (generated(plan), plan.blocked) == (set(), False)
    arguments = fleet.bootstrap["spec"]["template"]["spec"]["joinConfiguration"]["nodeRegistration"]
    arguments["kubeletExtraArgs"] = [{"name": "other", "value": "1"}]
    assert len(rollouts(plan_of(new_form(fleet), **old))) == 2


def test_a_retired_field_counts_only_while_the_baseline_is_v1beta1():
    desired = in_v1beta1(Fleet())
    bootstrap = next(body for body in desired if body["kind"] == "KubeadmConfigTemplate")
    bootstrap["spec"]["template"]["spec"]["useExperimentalRetryJoin"] = True
    assert len(plan_of(desired, base=in_v1beta1(Fleet())).rollouts) == 2
    current = [
        convert(body, body["apiVersion"][:-1] + "2") for body in converged(in_v1beta1(Fleet()))
    ]
    assert not plan_of(desired, current=current).has_changes


def test_ownership_follows_a_field_to_its_new_place():
    stored = manifest(
        CORE, "Cluster", "alpha", {"topology": {"classRef": {"name": "c"}, "version": "v1.33.2"}}
    )
    fields = {"f:spec": {"f:topology": {"f:class": {}}}}
    stored["metadata"]["managedFields"] = [
        {"apiVersion": "cluster.x-k8s.io/v1beta1", "fieldsV1": fields}
    ]
    moved = {"f:spec": {"f:topology": {"f:classRef": {"f:name": {}}}}}
    assert convert(stored, CORE)["metadata"]["managedFields"] == [
        {"apiVersion": CORE, "fieldsV1": moved}
    ]


def test_paths_are_converted_too():
    layout = {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "ClusterClass"}
    worker = ("spec", "workers", "machineDeployments", 1)
    assert path_in(layout, (*worker, "bootstrap", "templateRef", "name")) == (
        *worker,
        "template",
        "bootstrap",
        "ref",
        "name",
    )


@pytest.mark.parametrize(
    ("text", "seconds"), [("0s", 0), ("45s", 45), ("2m0s", 120), ("1h0m5s", 3605)]
)
def test_durations(text, seconds):
    assert (to_seconds(text), to_duration(seconds)) == (seconds, text)


def test_a_v1beta1_patch_may_write_into_a_struct_that_the_file_leaves_out():
    fleet = Fleet()
    fleet.patch(
        "ca", "{kubeConfigPath: /k}", "/spec/template/spec/joinConfiguration/discovery/file"
    )
    assert "discovery does not exist" in message(plan_of(fleet.objects()), "patch-failed")
    assert not plan_of(in_v1beta1(fleet)).blocked
