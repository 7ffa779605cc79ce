"""Refusals, unknown results and bad input. None hides another Cluster or implies a deletion."""

import random

import pytest

from diffs.model.errors import InputError
from diffs.model.paths import get_at, leaves
from diffs.model.values import clone
from tests.support.fleets import (
    Fleet,
    converged,
    generated,
    manifest,
    message,
    rollouts,
    verdicts,
)
from tests.support.plans import plan_of


def test_a_missing_class_is_an_error_on_that_cluster_alone():
    fleet = Fleet("alpha", "beta")
    base = fleet.objects()
    fleet.topology("beta")["classRef"]["name"] = "absent"
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), base=base)
    assert verdicts(plan) == {"alpha": "changed", "beta": "error"}
    assert "fleet/absent" in message(plan, "missing-class")
    # Its manifest is refused, so it stays with its class and follows the edit to that.
    assert [c.name for c in plan.changes if c.action == "rejected"] == ["beta"]
    assert [cluster for cluster, *_ in rollouts(plan)] == ["alpha", "alpha", "beta", "beta"]


def test_a_new_cluster_may_name_a_class_that_is_not_there_yet():
    fleet = Fleet()
    base = fleet.objects()
    fleet.add_cluster("beta")
    fleet.topology("beta")["classRef"]["name"] = "absent"
    plan = plan_of(fleet.objects(), base=base)
    assert [c.action for c in plan.changes if c.name == "beta"] == ["create"]
    assert "fleet/absent" in message(plan, "missing-class")


def test_a_deleted_template_deletes_nothing_else():
    fleet = Fleet()
    base = fleet.objects()
    fleet.templates.remove(fleet.bootstrap)
    plan = plan_of(fleet.objects(), base=base)
    assert "KubeadmConfigTemplate join" in message(plan, "missing-template")
    assert generated(plan) == set()


def test_a_patch_fails_only_where_its_variable_is_missing():
    fleet = Fleet("alpha", "beta")
    fleet.define("zone", type="string")
    fleet.set(zone="a")
    base = fleet.objects()
    fleet.patch("zone", "{name: zone, value: {{ .zone | upper }} }")
    plan = plan_of(fleet.objects(), base=base)
    assert verdicts(plan) == {"alpha": "changed", "beta": "error"}
    assert "patch zone fails" in message(plan, "patch-failed")


@pytest.mark.parametrize(
    "output", ["{name: max-pods, value: 110}", "{name: max-pods, value: }", "{name: v, value: '9'}"]
)
def test_output_that_the_api_server_refuses_stops_the_cluster(output):
    fleet = Fleet()
    base = fleet.objects()
    fleet.patch("bad", output)
    plan = plan_of(fleet.objects(), base=base)
    assert "stop reconciling" in message(plan, "reconcile-failed")
    assert rollouts(plan) == []


def test_a_refused_control_plane_holds_back_the_workers():
    fleet = Fleet()
    base = fleet.objects()
    fleet.topology()["controlPlane"]["replicas"] = 2
    fleet.swap_worker_image("os:2")
    plan = plan_of(fleet.objects(), base=base)
    assert generated(plan) == {("alpha", "KubeadmControlPlane", None, "rejected")}


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (lambda fleet: fleet.patch("p", "{{ if }}"), "cannot be parsed"),
        (lambda fleet: fleet.patch("p", "a", path="/metadata/name"), "must start with /spec"),
        (lambda fleet: fleet.patch("p", "a", path="/spec/files/1"), "at 0 or -"),
        (lambda fleet: fleet.patch("p", "a", target=fleet.infrastructure), "no template of this"),
        (
            lambda fleet: fleet.patch("p", "a").update(valueFrom={"variable": "x"}),
            "x is not defined",
        ),
        (lambda fleet: fleet.define("n", type="integer", default="x"), "integer"),
        (lambda fleet: fleet.worker.update({"class": "renamed"}), "would no longer fit"),
        (lambda fleet: fleet.worker.update(naming={"template": "{{ .nope }}"}), "naming template"),
        (lambda fleet: fleet.spec.update(kubernetesVersions=["v1.34.0"]), "would no longer fit"),
        (
            lambda fleet: fleet.spec["controlPlane"].pop("machineInfrastructure"),
            "cannot be changed",
        ),
    ],
)
def test_a_refused_class_stays_in_force_as_it_was(edit, why):
    fleet = Fleet()
    base = fleet.objects()
    edit(fleet)
    fleet.groups()[0]["failureDomain"] = "z"
    plan = plan_of(fleet.objects(), base=base)
    assert [change.kind for change in plan.changes if change.action == "rejected"] == [
        "ClusterClass"
    ]
    assert why in message(plan, "rejected")
    assert rollouts(plan) == [("alpha", "MachineDeployment", "a")]


def test_a_class_in_use_cannot_be_deleted():
    base = Fleet().objects()
    plan = plan_of([body for body in base if body["kind"] != "ClusterClass"], base=base)
    assert "used by Cluster alpha" in message(plan, "rejected")


def test_an_external_patch_makes_the_result_unknown_by_name():
    fleet = Fleet()
    fleet.spec["patches"] = [{"name": "lb", "external": {"generatePatchesExtension": "tune.acme"}}]
    current = converged(Fleet().objects())
    next(o for o in current if o["kind"] == "ClusterClass")["spec"] = clone(fleet.spec)
    assert not plan_of(fleet.objects(), current=current).has_changes
    fleet.topology()["version"] = "v1.34.0"
    plan = plan_of(fleet.objects(), current=current)
    assert "external patch lb calls tune.acme" in message(plan, "unknown-external-patch")
    assert (plan.has_unknowns, plan.has_errors, len(plan.rollouts)) == (True, False, 3)
    assert {c.fidelity for c in plan.changes if c.origin.by == "cluster-api"} == {"unknown"}


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}", "too much work"),
        ('{{ repeat 2000000 "a" }}', "more than an API server accepts"),
    ],
)
def test_patches_cannot_run_long_or_grow_without_bound(source, why):
    fleet = Fleet("alpha", "beta")
    for name in ("one", "two"):
        fleet.patch(name, source, f"/spec/template/spec/{name}")
    assert message(plan_of(fleet.objects()), "patch-failed").count(why) == 2


def test_a_random_function_is_unknown():
    fleet = Fleet()
    fleet.patch("dice", '{name: dice, value: "{{ randInt 1 6 }}"}')
    assert "randInt" in message(plan_of(fleet.objects()), "unknown-patch-output")


def test_an_unfilled_placeholder_gets_a_warning():
    fleet = Fleet()
    fleet.machine["spec"]["template"]["spec"]["backend"]["docker"]["customImage"] = "${IMAGE:=os}"
    plan = plan_of(fleet.objects())
    assert "${IMAGE}" in message(plan, "unfilled-variable")
    assert not plan.blocked


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (
            lambda fleet: fleet.patch("p", "a", enabledIf="false"),
            "the objects of alpha are the same",
        ),
        (
            lambda fleet: fleet.spec["workers"]["machineDeployments"].append(
                fleet.worker | {"class": "gpu"}
            ),
            "no Cluster uses worker class gpu",
        ),
        (
            lambda fleet: fleet.templates.append(
                clone(fleet.machine) | {"metadata": {"name": "new"}}
            ),
            "refers to it",
        ),
    ],
)
def test_an_edit_that_reaches_no_cluster_says_why(edit, why):
    fleet = Fleet()
    base = fleet.objects()
    edit(fleet)
    assert why in message(plan_of(fleet.objects(), base=base), "no-effect")


def test_any_value_anywhere_gives_a_plan_or_a_clear_error():
    fleet = Fleet()
    fleet.define("password", type="object", properties={"a": {"type": "string", "default": "b"}})
    fleet.set(password={})
    fleet.patch("p", "{name: p, value: {{ .password.a }} }", enabledIf="{{ true }}")
    fleet.worker["healthCheck"] = {"checks": {"nodeStartupTimeoutSeconds": 60}}
    sound = {"base": fleet.objects(), "current": converged(fleet.objects())}
    fleet.swap_worker_image("os:2")
    sound["desired"] = fleet.objects()
    chance, planned = random.Random(4), 0
    for _ in range(150):
        inputs = clone({key: sound[key] for key in ("desired", chance.choice(["base", "current"]))})
        path = chance.choice([path for path, _ in leaves(inputs)])
        path = path[: chance.randint(3, len(path))]
        get_at(inputs, path[:-1])[path[-1]] = chance.choice(
            [None, 7, "x", True, [], {}, [None], {"a": []}]
        )
        try:
            planned += bool(plan_of(**inputs).changes)
        except InputError:
            continue
    assert planned > 75


def test_a_patch_that_runs_away_on_one_clusters_values_spares_the_others():
    fleet = Fleet("alpha", "beta", "gamma")
    fleet.define("disks", type="integer")
    for name, disks in (("alpha", 1), ("beta", 0), ("gamma", 1)):
        fleet.set(name, disks=disks)
    base = fleet.objects()
    loop = "{{ range until 900000 }}{{ range until 1000 }}{{ end }}{{ end }}"
    fleet.patch("disks", f"{{name: a, value: 'x{{{{ if .disks }}}}{loop}{{{{ end }}}}'}}")
    plan = plan_of(fleet.objects(), base=base)
    assert verdicts(plan) == {"alpha": "error", "beta": "changed", "gamma": "error"}


@pytest.mark.parametrize(("name", "verdict"), [("images", "unknown"), ("other", "unaffected")])
def test_an_edited_extension_makes_the_clusters_that_it_patches_unknown(name, verdict):
    def extension(image):
        spec = {"settings": {"image": image}}
        return manifest("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig", name, spec)

    fleet = Fleet()
    fleet.spec["patches"] = [{"name": "os", "external": {"generatePatchesExtension": "os.images"}}]
    plan = plan_of([extension("2")], current=[*fleet.objects(), extension("1")])
    assert verdicts(plan).get("alpha", "unaffected") == verdict


@pytest.mark.parametrize(
    ("edit", "dropped"),
    [
        (lambda fleet: None, None),
        (lambda fleet: fleet.groups().pop(), "machineDeployments[name=b]"),
        (lambda fleet: fleet.topology().pop("variables"), "variables[name=zone]"),
        (lambda fleet: fleet.spec.pop("patches"), "spec.patches"),
        (lambda fleet: fleet.bootstrap["spec"]["template"]["spec"].pop("bootCommands"), "bootCom"),
    ],
)
def test_a_removal_that_a_snapshot_without_owners_hides_is_unknown(edit, dropped):
    fleet = Fleet()
    fleet.define("zone", type="string")
    fleet.define("disk", type="string", default="ssd")
    fleet.patch("zone", "{name: zone, value: '{{ .zone }}'}")
    fleet.bootstrap["spec"]["template"]["spec"]["bootCommands"] = ["true"]
    fleet.set(zone="z", disk="ssd")
    current = converged(fleet.objects())
    fleet.set(zone="z")
    base = fleet.objects()
    for body in current:
        del body["metadata"]["managedFields"]
    edit(fleet)
    plan = plan_of(fleet.objects(), current=current)
    assert plan.has_unknowns == bool(dropped)
    assert (dropped or "") in message(plan, "unknown-removal")
    assert not plan_of(fleet.objects(), base=base, current=current).has_unknowns
