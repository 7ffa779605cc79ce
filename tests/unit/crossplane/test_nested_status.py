"""A nested composite's status climbs into its parent, and on into the parent's other resources."""

import pytest

from diffs.model.values import UNKNOWN
from diffs.report.document import dump
from tests.support.compositions import (
    API,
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
from tests.support.plans import plan_of

STATUS = {"vpc": {"atProvider": {"id": "vpc-1", "arn": "arn:1", "password": "s3cr3t-value"}}}


def up(source, target):
    return patch(source, target, kind="ToCompositeFieldPath")


def child(name, kind, *patches):
    return {"name": name, "base": {"apiVersion": API, "kind": kind, "spec": {}}, "patches": patches}


def network(field):
    exports = up(f"status.atProvider.{field}", "status.id"), up("spec.forProvider.z", "status.zone")
    return composition(patching(resource("vpc", *exports, z="a")), kind="XNet")


def platform(field):
    store = composition(patching(resource("db", patch("spec.vpc", "vpc"))))
    app = patching(
        child("net", "XNet", up("status.id", "status.id"), up("status.zone", "status.zone")),
        child("store", "XStore", patch("status.id", "spec.vpc")),
        resource("dns", patch("status.zone", "zone")),
    )
    definitions = [xrd(kind) for kind in ("XApp", "XNet", "XStore")]
    shop = composite(kind="XApp")
    return [*definitions, store, composition(app, kind="XApp"), network(field), shop]


@pytest.fixture
def snapshot():
    exported = {"id": "vpc-1", "zone": "a"}
    objects = platform("id")
    objects[-1]["status"] = exported
    return converged(objects, STATUS | {"net": exported})


def changed(plan):
    return {role for role, action in actions(plan).items() if action != "unchanged"}


def test_from_a_snapshot_the_new_value_reaches_a_sibling_composite(snapshot):
    plan = plan_of(network("arn"), current=snapshot)
    assert changed(plan) == {"store", "db"}
    assert provider(composed(plan)["db"]) == {"vpc": "arn:1"}
    assert not plan.blocked
    assert not messages(plan, "status-changes")


def test_from_a_base_only_what_reads_the_changed_field_changes():
    plan = plan_of(platform("arn"), base=platform("id"))
    assert changed(plan) == {"store", "db"}
    assert provider(composed(plan)["db"]) == {"vpc": UNKNOWN}
    assert not plan.blocked


def test_a_secret_stays_hidden_on_its_way_up(snapshot):
    plan = plan_of(network("password"), current=snapshot)
    assert changed(plan) == {"store", "db"}
    assert b"s3cr3t-value" not in dump(plan)


def test_a_parent_that_is_not_found_is_named(snapshot):
    plan = plan_of(network("arn"), current=[o for o in snapshot if o["kind"] != "XApp"])
    assert messages(plan, "status-changes") == [
        "This composite's status changes. The plan does not show the effect on its parent, "
        "XApp shop."
    ]
