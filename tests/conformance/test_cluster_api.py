"""Plans against what the real Cluster API controllers did, and against upstream's own cases."""

import json
import re
from functools import cache

import pytest

from diffs.expand.cluster_api import expander
from diffs.expand.cluster_api.api.schemas import outline_definitions
from diffs.expand.cluster_api.topology.rendering import rendered_value
from diffs.load.documents import parse_documents
from diffs.model.errors import InputError
from diffs.model.paths import get_at, parse_pointer
from diffs.model.values import same
from diffs.planning.planner import Planner
from tests.support.fleets import generated, rendered, rollouts
from tests.support.needs import shared, shared_cases
from tests.support.plans import inputs_of, plan_of
from tests.support.recorded import recorded, recorded_cases

# Another client wrote before the edit, which only the snapshot shows.
WRITTEN_OUTSIDE_GIT = {"autoscaler-replicas", "field-of-other-manager", "paused-cluster"}
RECORDED = recorded_cases("cluster-api/recorded/*")


def objects_in(path):
    values = [document.value for document in parse_documents(path.read_text())]
    return [item for value in values for item in value.get("items", [value])]


@cache
def real_crds():
    return [objects_in(path)[0] for path in sorted(shared("corpus/cluster-api/crds").iterdir())]


def assert_as_recorded(plan, case):
    expected = json.loads((case / "expected.json").read_text())
    assert rollouts(plan, "certain") == [tuple(item.values()) for item in expected["rollouts"]]
    assert all(reason.because for rollout in plan.rollouts for reason in rollout.reasons)
    refused = {(c.kind, c.name) for c in plan.changes if c.action == "rejected"}
    assert refused == {(item["kind"], item["name"]) for item in expected["rejected"]}
    stuck = {
        d.address.rpartition("/")[2] for d in plan.diagnostics if "stop reconciling" in d.message
    }
    assert stuck == {item["cluster"] for item in expected["blocked"]}
    assert plan.blocked == bool(refused or stuck)
    assert generated(plan) == {
        (
            item["cluster"],
            item["kind"],
            item["topology_name"],
            item["action"].replace("rotate", "replace"),
        )
        for item in expected["changed"]
    }
    assert len({change.address for change in plan.changes}) == len(plan.changes)


def assert_ends_as_recorded(plan, case):
    """Apart from the random names, each changed object has the spec that the controller gave it."""
    specs = [
        (body["kind"], without_names(body["spec"])) for body in objects_in(case / "after.yaml")
    ]
    for change in plan.changes:
        others_write_too = change.kind.endswith("Pool") or change.kind == "KubeadmConfig"
        if change.origin.by == "cluster-api" and change.after and not others_write_too:
            assert (change.kind, without_names(change.after["spec"])) in specs, change.address


def without_names(value):
    if isinstance(value, dict):
        return {key: without_names(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(without_names, value))
    is_generated = isinstance(value, str) and re.search(r"(alpha|beta|gamma|demo)-.*\w{5}", value)
    return re.sub(r"-\w{5}\b", "", value) if is_generated else value


@pytest.mark.parametrize("case", RECORDED)
def test_recorded_edit_from_its_snapshot(case):
    plan = plan_of(case / "desired.yaml", current=case / "current.yaml")
    assert_as_recorded(plan, case)
    assert_ends_as_recorded(plan, case)


@pytest.mark.parametrize("case", RECORDED)
def test_recorded_edit_from_its_snapshot_with_the_real_crds(case):
    current = objects_in(case / "current.yaml")
    kinds = {body["kind"] for body in current + objects_in(case / "after.yaml")}
    crds = [crd for crd in real_crds() if crd["spec"]["names"]["kind"] in kinds]
    assert_as_recorded(plan_of(case / "desired.yaml", current=current + crds), case)


@pytest.mark.parametrize("case", [c for c in RECORDED if c.id not in WRITTEN_OUTSIDE_GIT])
def test_recorded_edit_from_its_base(case):
    assert_as_recorded(plan_of(case / "desired.yaml", base=case / "base.yaml"), case)


@pytest.mark.parametrize("case", RECORDED)
def test_recorded_base_is_converged(case):
    plan = plan_of(case / "base.yaml", current=case / "current.yaml")
    assert not plan.has_changes
    assert not plan.blocked


@pytest.mark.parametrize("case", [c for c in RECORDED if c.id != "field-of-other-manager"])
def test_recorded_edit_from_a_snapshot_without_managed_fields(case):
    current = objects_in(case / "current.yaml")
    for body in current:
        del body["metadata"]["managedFields"]
    plan = plan_of(case / "desired.yaml", base=case / "base.yaml", current=current)
    expected = json.loads((case / "expected.json").read_text())["rollouts"]
    assert rollouts(plan, "certain") == [tuple(item.values()) for item in expected]


@pytest.mark.parametrize("case", recorded_cases("cluster-api/recorded/[fv]*"))
def test_a_unit_finds_the_same_whichever_ran_before_it(case):
    inputs = inputs_of(case / "desired.yaml", current=case / "current.yaml")
    forwards, backwards = (expander.units(Planner(inputs).world) for _ in range(2))
    assert [unit() for unit in forwards] == [unit() for unit in backwards[::-1]][::-1]


@pytest.mark.parametrize("case", shared_cases("corpus/cluster-api/classes/*"))
def test_facts_of_real_classes(case):
    objects = rendered([case / "clusterclass.yaml", case / "cluster.yaml"])
    for fact in json.loads((case / "facts.json").read_text()):
        values = [
            get_at(body, parse_pointer(fact["path"], body))
            for body in objects
            if body["kind"] == fact["kind"]
            and body["metadata"]["name"].startswith(fact["name_prefix"])
        ]
        assert any(same(value, fact["value"]) for value in values), (fact, values)


@pytest.mark.parametrize("case", shared_cases("corpus/cluster-api/classes/*"))
def test_real_classes_are_refused_only_where_the_real_server_refused(case):
    plan = plan_of(objects_in(case / "clusterclass.yaml") + objects_in(case / "cluster.yaml"))
    refused = {change.kind for change in plan.changes if change.action == "rejected"}
    assert refused == {
        "vsphere": {"KubeadmConfigTemplate"},
        "docker-v1beta1": {"KubeadmControlPlane"},
    }.get(case.name, set())
    assert plan.blocked == bool(refused)


@pytest.mark.parametrize("case", shared_cases("corpus/cluster-api/classes/*"))
def test_real_classes_roll_every_group_on_an_upgrade(case):
    layout = objects_in(case / "clusterclass.yaml")
    base, desired = objects_in(case / "cluster.yaml"), objects_in(case / "cluster.yaml")
    topology = desired[0]["spec"]["topology"]
    topology["version"] = topology["version"].rpartition(".")[0] + ".99"
    plan = plan_of(layout + desired, base=layout + base)
    workers = [entry["name"] for entries in topology["workers"].values() for entry in entries]
    assert {rollout.topology_name for rollout in plan.rollouts} == {None, *workers}
    assert not plan.blocked
    assert not plan_of(layout + base, base=layout + base).has_changes


@pytest.mark.parametrize(
    "case", [c for c in shared_cases("corpus/cluster-api/plan/*") if "error" not in str(c.id)]
)
def test_upstream_plan_cases(case):
    current = case / "current"
    plan = plan_of(case / "desired", current=current if current.exists() else None)
    expected = json.loads((case / "expected.json").read_text())
    assert [f"{o.namespace}/{o.name}" for o in plan.owners] == expected["affected_clusters"]
    assert not plan.blocked
    for listed, actions in (("created", {"create", "replace"}), ("modified", {"create", "update"})):
        for item in expected[listed]:
            assert any(
                (c.kind, c.namespace) == (item["kind"], item["namespace"])
                and c.name.startswith(item["name_prefix"])
                and c.action in actions
                for c in plan.changes
            ), item
    rotates = case.name.startswith("control-plane-template")
    assert len(plan.rollouts) == (len(plan.owners) if rotates else 0)


def test_rendered_text_is_read_as_cluster_api_reads_it():
    for case in json.loads(recorded("cluster-api/rendered-yaml.json").read_text()):
        if case.get("error"):
            with pytest.raises(InputError):
                rendered_value(case["rendered"])
        else:
            assert same(rendered_value(case["rendered"]), case["value"]), case


def merging_of(schema, path=()):
    """Every struct, and every list that merges by key, outside values that are replaced whole."""
    if schema.get("type") == "object":
        atomic = schema.get("x-kubernetes-map-type") == "atomic"
        # The reference to a load balancer's ConfigMap has one field, so it merges alike either way.
        yield path, atomic and "HAProxy" not in path[-1]
        for name, child in () if atomic else schema.get("properties", {}).items():
            yield from merging_of(child, (*path, name))
    elif keys := schema.get("x-kubernetes-list-map-keys"):
        yield path, tuple(keys)
        yield from merging_of(schema["items"], (*path, "*"))


def test_the_outline_schemas_merge_as_the_real_crds_do():
    def merging(crds):
        return {
            (crd["spec"]["names"]["kind"], version["name"]): set(
                merging_of(version["schema"]["openAPIV3Schema"]["properties"]["spec"], ("spec",))
            )
            for crd in crds
            for version in crd["spec"]["versions"]
        }

    real, outlines = merging(real_crds()), merging(outline_definitions())
    missing = {key: real[key] - outlines[key] for key in real.keys() & outlines.keys()}
    assert len(missing) > 30
    assert not any(missing.values()), {key: found for key, found in missing.items() if found}
