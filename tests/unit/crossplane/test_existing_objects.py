"""Composed resources whose names are taken, and observed resources that have no name."""

import pytest

from diffs.model.errors import InputError
from diffs.planning.planner import Planner
from tests.support.compositions import (
    RESOURCE_NAME,
    actions,
    composed,
    composite,
    composition,
    converged,
    messages,
    patch,
    patching,
    provider,
    resource,
    xrd,
)
from tests.support.objects import deployment
from tests.support.plans import inputs_of, plan_of


def named(key, name="shared"):
    entry = resource(key, patch("spec.size", "size"))
    entry["base"]["metadata"] = {"name": name}
    return entry


def stores(*names, resources=None):
    made = composition(patching(*(resources or [named("bucket")])))
    return [xrd(), made, *(composite(name, size=1) for name in names)]


def rejected(plan):
    return [change.origin.owner for change in plan.changes if change.action == "rejected"]


@pytest.mark.parametrize("names", [("shop", "new"), ("new", "shop")])
def test_a_new_composite_cannot_take_another_composites_resource(edit, names):
    plan = edit(stores("shop"), stores(*names))
    assert (rejected(plan), plan.blocked) == (["new"], True)


def test_only_the_first_of_several_new_composites_gets_a_name():
    plan = plan_of(stores("a", "b", "c"))
    assert rejected(plan) == ["b", "c"]
    by_address = {change.address: change for change in plan.changes}
    for owner in plan.owners:
        assert [by_address[address].origin.owner for address in owner.changes] == [owner.name]


def test_shards_find_the_same_conflict_and_can_be_joined_twice():
    planner = Planner(inputs_of(stores("a", "b")))
    parts = [planner.run(shard, planner.unit_count) for shard in range(planner.unit_count)]
    assert planner.finish(parts) == planner.finish(parts[::-1]) == plan_of(stores("a", "b"))


def test_generated_names_and_old_conflicts_are_no_alarm():
    assert not plan_of(stores("a", "b", resources=[resource("bucket")])).blocked
    assert not plan_of(stores("a", "b"), stores("a", "b")).blocked


def test_one_composite_that_uses_a_name_twice_is_warned_of():
    plan = plan_of(stores("shop", resources=[named("one"), named("two")]))
    assert (len(messages(plan, "name-conflict")), plan.blocked) == (1, False)


@pytest.mark.parametrize("with_snapshot", [False, True])
def test_a_deleted_composite_frees_its_resources_names(with_snapshot):
    old = stores("old")
    plan = plan_of(stores("new"), old, converged(old) if with_snapshot else None)
    buckets = {c.origin.owner: c.action for c in plan.changes if c.kind == "Bucket"}
    assert buckets == {"old": "delete", "new": "create"}


def scaler(replicas, *rest):
    metadata = {"name": deployment()["metadata"]["name"], "namespace": "default"}
    base = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}
    entry = {"name": "web", "base": base | {"spec": {"replicas": replicas}}}
    return [xrd(), composition(patching(entry)), deployment(), *rest]


@pytest.mark.parametrize("old", [None, scaler(4), scaler(3, composite())])
def test_a_partial_resource_is_applied_over_the_manifest_of_that_name(old):
    plan = plan_of(scaler(4, composite()), old)
    change = composed(plan)["web"]
    assert change.action == "update"
    in_spec = [(field.path, field.after) for field in change.fields if field.path[0] == "spec"]
    assert in_spec == [(("spec", "replicas"), 4)]
    assert {d.code for d in plan.diagnostics} <= {"no-schema"}


def observed(key, **metadata):
    metadata["annotations"] = {RESOURCE_NAME: key}
    return resource(key, size=0)["base"] | {"metadata": metadata}


@pytest.mark.parametrize("metadata", [{}, {"generateName": "shop-"}])
def test_observed_resources_need_no_name(metadata):
    resources = [named("logs", "logs"), resource("Data_1", patch("spec.size", "size"))]
    current = [observed(key, **metadata) for key in ("logs", "Data_1")]
    plan = plan_of(stores("shop", resources=resources), current=current)
    assert actions(plan) == {"logs": "update", "Data_1": "update"}
    assert provider(composed(plan)["logs"]) == {"size": 1}
    assert not messages(plan, "no-effect")


def test_a_submitted_object_still_needs_a_name():
    with pytest.raises(InputError, match=r"desired.yaml:\d+: the Bucket has no metadata.name"):
        plan_of([observed("logs")])
