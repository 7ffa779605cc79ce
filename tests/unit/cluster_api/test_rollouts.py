"""Which edits replace machines, and how each reason leads back to the edit."""

import pytest
import yaml

from diffs.model.values import clone
from tests.support.fleets import (
    CONTROL_PLANE,
    CORE,
    INFRA,
    Fleet,
    codes,
    converged,
    fates,
    generated,
    hand_written,
    manifest,
    message,
    reference,
    registration,
    rollouts,
    template,
    verdicts,
)
from tests.support.plans import plan_of

WORKERS = [("alpha", "MachineDeployment", "a"), ("alpha", "MachineDeployment", "b")]


@pytest.fixture(params=["base", "snapshot"])
def baseline(request):
    """Takes the old objects, and gives the arguments to plan against them."""
    if request.param == "base":
        return lambda objects: {"base": objects}
    return lambda objects: {"current": converged(objects)}


def edit_control_plane(fleet, **sections):
    fleet.control_plane["metadata"]["name"] = "cp-v2"
    fleet.spec["controlPlane"] |= reference(fleet.control_plane)
    fleet.control_plane["spec"]["template"]["spec"]["kubeadmConfigSpec"] |= sections


def cited_lines(plan, text):
    causes = {cause for reason in plan.rollouts[0].reasons for cause in reason.because}
    return {
        (text.splitlines()[cause.line - 1].strip(), cause.patch, cause.variable) for cause in causes
    }


def test_a_class_edit_plans_stored_clusters_in_every_namespace():
    fleet = Fleet()
    fleet.add_cluster("beta", "elsewhere")
    current = converged(fleet.objects())
    fleet.swap_worker_image("os:2")
    plan = plan_of([o for o in fleet.objects() if o["kind"] != "Cluster"], current=current)
    assert {(r.namespace, r.cluster) for r in plan.rollouts} == {
        ("fleet", "alpha"),
        ("elsewhere", "beta"),
    }


def test_a_variable_leads_back_to_its_line(baseline):
    fleet = Fleet()
    fleet.define("pods", type="integer")
    fleet.define("zone", type="string")
    fleet.patch("pods", '{name: max-pods, value: "{{ .pods }}{{ .zone }}"}')
    fleet.set(pods=10, zone="z")
    old = baseline(fleet.objects())
    fleet.set(pods=20, zone="z")
    text = yaml.safe_dump_all(fleet.objects())
    plan = plan_of(text, **old)
    assert rollouts(plan) == WORKERS
    assert cited_lines(plan, text) == {("value: 20", "pods", "pods")}


def test_a_patch_that_is_switched_off_names_the_switch(baseline):
    fleet = Fleet()
    fleet.define("debug", type="boolean")
    fleet.patch("debug", "{name: debug, value: 'yes'}", enabledIf="{{ .debug }}")
    fleet.set(debug=True)
    old = baseline(fleet.objects())
    fleet.set(debug=False)
    text = yaml.safe_dump_all(fleet.objects())
    assert cited_lines(plan_of(text, **old), text) == {("value: false", "debug", "debug")}


def test_a_swapped_template_names_its_field_and_the_reference(baseline):
    fleet = Fleet()
    old = baseline(fleet.objects())
    fleet.swap_worker_image("os:2")
    text = yaml.safe_dump_all(fleet.objects())
    plan = plan_of(text, **old)
    assert {line for line, *_ in cited_lines(plan, text)} == {"customImage: os:2", "name: node-v2"}
    rotated = next(change for change in plan.changes if change.action == "replace")
    assert rotated.name == "alpha-a-xxxxx"
    assert plan.rollouts[0].reasons[0].address == rotated.address


@pytest.mark.parametrize(
    ("sections", "replicas", "expected"),
    [
        ({"preKubeadmCommands": ["true"]}, 3, [(3, "certain")]),
        ({"format": "cloud-config"}, 3, []),
        ({"clusterConfiguration": {"dns": {"imageTag": "v1.12.0"}}}, 3, []),
        ({"initConfiguration": registration(v="4")}, 3, []),
        ({"joinConfiguration": registration(v="4")}, 3, [(3, "certain")]),
        ({"joinConfiguration": registration(v="4")}, 1, [(1, "provider-dependent")]),
        ({f"{p}Configuration": registration(v="4") for p in ("init", "join")}, 1, [(1, "certain")]),
    ],
)
def test_what_a_kubeadm_control_plane_compares(sections, replicas, expected):
    fleet = Fleet()
    fleet.topology()["controlPlane"]["replicas"] = replicas
    base = fleet.objects()
    edit_control_plane(fleet, **sections)
    plan = plan_of(fleet.objects(), base=base)
    assert [(rollout.machines, rollout.certainty) for rollout in plan.rollouts] == expected
    assert generated(plan) == {("alpha", "KubeadmControlPlane", None, "update")}


def test_a_paused_group_rolls_only_once_it_is_resumed(baseline):
    fleet = Fleet()
    fleet.groups()[0]["metadata"] = {"annotations": {"cluster.x-k8s.io/paused": ""}}
    old = baseline(fleet.objects())
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), **old)
    assert rollouts(plan) == WORKERS[1:]
    assert "MachineDeployment a are replaced once it is resumed" in message(plan, "paused")
    old = baseline(fleet.objects())
    del fleet.groups()[0]["metadata"]
    plan = plan_of(fleet.objects(), **old)
    assert "MachineDeployment a is resumed" in message(plan, "hidden-rollout")


def test_a_group_cannot_move_to_a_class_with_another_kind_of_machine(baseline):
    fleet = Fleet()
    other = template(INFRA, "DockerMachineTemplate", "other", {"customImage": "os:1"})
    fleet.templates.append(other)
    classes = fleet.spec["workers"]["machineDeployments"]
    classes.append(fleet.worker | {"class": "other", "infrastructure": reference(other)})
    old = baseline(fleet.objects())
    fleet.groups()[0]["class"] = "other"
    plan = plan_of(fleet.objects(), **old)
    assert rollouts(plan) == []
    assert "changed from DevMachineTemplate" in message(plan, "reconcile-failed")


def test_a_group_that_stops_setting_replicas_falls_back_to_one(baseline):
    fleet = Fleet()
    old = baseline(fleet.objects())
    for group in fleet.groups():
        del group["replicas"]
    size = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
    fleet.groups()[1]["metadata"] = {
        "annotations": {size.format("min"): "1", size.format("max"): "5"}
    }
    groups = plan_of(fleet.objects(), **old).owners[0].groups
    assert [group.note for group in groups] == [None, "scales from 2 to 1", None]


def test_patched_template_metadata_counts_only_where_the_snapshot_shows_it():
    fleet = Fleet()
    operation = fleet.patch("tag", "{labels: {tier: a}}", "/spec/template/metadata")
    current = converged(fleet.objects())
    operation["valueFrom"]["template"] = "{labels: {tier: b}}"
    plan = plan_of(fleet.objects(), current=current)
    assert (rollouts(plan), "patched-metadata" in codes(plan)) == ([], True)
    for body in current:
        if body["kind"] == "KubeadmConfigTemplate" and body["metadata"]["name"] != "join":
            body["spec"]["template"]["metadata"] = {"labels": {"tier": "a"}}
    assert rollouts(plan_of(fleet.objects(), current=current)) == WORKERS


def test_a_direct_edit_to_a_managed_group_still_rolls_it():
    current = converged(Fleet().objects())
    edited = clone(next(body for body in current if body["kind"] == "MachineDeployment"))
    del edited["metadata"]["managedFields"]
    edited["spec"]["template"]["spec"]["failureDomain"] = "z"
    plan = plan_of([edited], current=current)
    assert rollouts(plan) == WORKERS[:1]
    assert "managed-by-topology" in codes(plan)
    assert len({change.address for change in plan.changes}) == len(plan.changes)


def test_rollout_after_replaces_only_machines_that_are_older():
    fleet = Fleet()
    current = converged(fleet.objects())
    for body in current:
        body["metadata"]["creationTimestamp"] = "2026-06-01T00:00:00Z"
    for group, year in zip(fleet.groups(), (2025, 2027), strict=True):
        group["rollout"] = {"after": f"{year}-01-01T00:00:00Z"}
    assert rollouts(plan_of(fleet.objects(), current=current)) == WORKERS[1:]


def test_pools_and_other_control_planes_are_left_to_their_provider(baseline):
    fleet = Fleet()
    pool = template(INFRA, "DevMachinePoolTemplate", "pool", {"size": "small"})
    other = template(CONTROL_PLANE, "TalosControlPlaneTemplate", "talos", {"mode": "a"})
    fleet.templates += [pool, other]
    fleet.spec["controlPlane"] |= reference(other)
    fleet.spec["workers"]["machinePools"] = [fleet.worker | {"infrastructure": reference(pool)}]
    pools = fleet.topology()["workers"]["machinePools"] = [
        {"class": "standard", "name": "p", "replicas": 4}
    ]
    old = baseline(fleet.objects())
    pools[0]["replicas"] = 5
    fleet.topology()["controlPlane"] = {"replicas": 5, "metadata": {"labels": {"a": "b"}}}
    assert rollouts(plan_of(fleet.objects(), **old)) == []
    pool["spec"]["template"]["spec"]["size"] = other["spec"]["template"]["spec"]["mode"] = "large"
    plan = plan_of(fleet.objects(), **old)
    assert fates(plan) == {
        None: "provider-dependent",
        "a": "kept",
        "b": "kept",
        "p": "provider-dependent",
    }


def test_removed_groups_and_clusters_count_their_machines():
    fleet = Fleet("alpha", "beta")
    base = fleet.objects()
    fleet.groups()[0]["name"] = "c"
    del fleet.clusters["beta"]
    fleet.add_cluster("gamma")
    plan = plan_of(fleet.objects(), base=base)
    assert verdicts(plan) == {"alpha": "changed", "beta": "deleted", "gamma": "created"}
    assert fates(plan) == {None: "kept", "a": "removed", "b": "kept", "c": "added"}
    assert sum(g.machines for o in plan.owners for g in o.groups if g.fate == "removed") == 2 + 7
    assert rollouts(plan) == []


def test_made_up_names_that_are_alike_get_different_addresses():
    plan = plan_of(Fleet("alpha", "alpha-a").objects())
    alike = [
        c.address
        for c in plan.changes
        if (c.kind, c.name) == ("DevMachineTemplate", "alpha-a-xxxxx")
    ]
    assert len(set(alike)) == len(alike) == 2


def test_a_paused_cluster_waits_and_a_snapshot_shows_what_resuming_does():
    fleet = Fleet()
    current = converged(fleet.objects())
    fleet.clusters["alpha"]["spec"]["paused"] = True
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), current=current)
    assert (verdicts(plan), generated(plan)) == ({"alpha": "paused"}, set())
    assert "MachineDeployment a, MachineDeployment b wait" in message(plan, "paused")
    inputs = [
        o for o in converged(fleet.objects()) if not o["metadata"]["name"].startswith("alpha-")
    ]
    current = inputs + [o for o in current if o["metadata"]["name"].startswith("alpha-")]
    fleet.clusters["alpha"]["spec"]["paused"] = False
    assert rollouts(plan_of(fleet.objects(), current=current)) == WORKERS


def test_a_snapshot_without_generated_objects_still_gives_the_rollouts():
    fleet = Fleet()
    current = [
        o for o in converged(fleet.objects()) if not o["metadata"]["name"].startswith("alpha-")
    ]
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), current=current)
    assert rollouts(plan) == WORKERS
    assert "incomplete-snapshot" in codes(plan)


def test_a_provider_default_that_only_the_snapshot_shows_is_no_change():
    fleet = Fleet()
    fleet.machine |= template(
        INFRA, "AWSMachineTemplate", "node", {"type": "m7i", "tenancy": "default"}
    )
    fleet.worker["infrastructure"] = fleet.spec["controlPlane"]["machineInfrastructure"] = (
        reference(fleet.machine)
    )
    current = converged(fleet.objects())
    owned = {"f:spec": {"f:template": {"f:spec": {"f:type": {}}}}}
    stored = next(o for o in current if o["metadata"]["name"] == "node")
    entry = {"manager": "flux", "operation": "Apply", "apiVersion": INFRA, "fieldsV1": owned}
    stored["metadata"]["managedFields"] = [entry]
    fleet.templates = [template(INFRA, "AWSMachineTemplate", "node-v2", {"type": "m7i"})]
    fleet.worker["infrastructure"] = reference(fleet.templates[0])
    assert rollouts(plan_of(fleet.objects(), current=current)) == []


@pytest.mark.parametrize(
    ("edit", "rolled", "remarks"),
    [
        ({"image": "node-v2"}, [(None, 3), ("web", 4)], set()),
        ({"version": "v1.34.0"}, [(None, 3)], set()),
        ({"version": "v1.35.0"}, [], {"rejected"}),
        ({"replicas": 9}, [], set()),
        ({"verbosity": 5}, [], {"no-effect"}),
    ],
)
def test_a_cluster_without_a_topology(edit, rolled, remarks):
    plan = plan_of(hand_written(**edit), base=hand_written())
    assert [(r.topology_name, r.machines) for r in plan.rollouts] == rolled
    assert [owner.name for owner in plan.owners] == ["solo"]
    assert codes(plan) == remarks


def test_a_patch_below_a_provider_default_still_gives_the_rollouts_from_a_base():
    fleet = Fleet()
    machine = template(INFRA, "AzureMachineTemplate", "vm", {"vmSize": "D4"})
    fleet.templates.append(machine)
    fleet.worker["infrastructure"] = reference(machine)
    operation = fleet.patch("disk", "64", "/spec/template/spec/osDisk/sizeGB", machine)
    assert codes(plan_of(fleet.objects()), "error") == {"patch-failed"}
    base = fleet.objects()
    operation["valueFrom"]["template"] = "128"
    text = yaml.safe_dump_all(fleet.objects())
    plan = plan_of(text, base=base)
    assert (rollouts(plan), plan.blocked) == (WORKERS, False)
    assert "presumed-default" in codes(plan)
    assert cited_lines(plan, text) == {("template: '128'", "disk", None)}


@pytest.mark.parametrize(
    ("api_version", "kind", "path"),
    [
        (INFRA, "AzureManagedControlPlane", "version"),
        (INFRA, "GCPManagedControlPlane", "controlPlaneVersion"),
        (CONTROL_PLANE, "RKE2ControlPlane", "agentConfig.version"),
        (CONTROL_PLANE, "RKE2ControlPlane", "infrastructureRef.name"),
        (CONTROL_PLANE, "KThreesControlPlane", "kthreesConfigSpec.taints"),
        ("example.com/v1", "HostedControlPlane", "version"),
    ],
)
def test_any_providers_hand_written_control_plane_may_roll(api_version, kind, path):
    def objects(value):
        for key in reversed(path.split(".")):
            value = {key: value}
        target = {"apiGroup": api_version.partition("/")[0], "kind": kind, "name": "cp"}
        cluster = manifest(CORE, "Cluster", "solo", {"controlPlaneRef": target})
        return [cluster, manifest(api_version, kind, "cp", value)]

    plan = plan_of(objects("v1.34.0"), base=objects("v1.33.0"))
    assert rollouts(plan, "provider-dependent") == [("solo", kind, None)]


def test_hand_written_machines_and_machine_sets_count_when_they_are_deleted():
    owner = {"apiVersion": CORE, "kind": "MachineSet", "name": "set", "uid": "1"}
    made_by_set = {"ownerReferences": [owner | {"controller": True}]}
    gone = [
        manifest(CORE, "MachineSet", "set", {"clusterName": "solo", "replicas": 3}),
        manifest(CORE, "Machine", "set-1", {"clusterName": "solo"}, **made_by_set),
        manifest(CORE, "Machine", "metal", {"clusterName": "solo"}),
    ]
    (cluster,) = plan_of(hand_written(), base=hand_written() + gone).owners
    removed = {g.topology_name: g.machines for g in cluster.groups if g.fate == "removed"}
    assert removed == {"set": 3, "metal": 1}


def test_a_paused_clusters_groups_are_not_new_for_being_left_out_of_the_snapshot():
    fleet = Fleet()
    fleet.clusters["alpha"]["spec"]["paused"] = True
    current = [
        o for o in converged(fleet.objects()) if not o["metadata"]["name"].startswith("alpha-")
    ]
    fleet.clusters["alpha"]["spec"]["paused"] = False
    fleet.swap_worker_image("os:2")
    assert rollouts(plan_of(fleet.objects(), current=current)) == WORKERS


def test_a_pools_machines_go_with_its_infrastructure_object():
    target = {"apiGroup": INFRA.partition("/")[0], "kind": "AWSMachinePool", "name": "p"}
    machines = {"spec": {"infrastructureRef": target}}
    pool = manifest(CORE, "MachinePool", "p", {"clusterName": "solo", "template": machines})
    base = [pool, manifest(INFRA, "AWSMachinePool", "p", {})]
    assert fates(plan_of([pool], base=base), "solo") == {"p": "removed"}
