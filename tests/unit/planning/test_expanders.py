from dataclasses import replace

import pytest

from diffs.model.findings import Findings
from diffs.model.resource import Address
from diffs.planning.planner import Planner
from tests.support.objects import config_map
from tests.support.plans import inputs_of


def test_only_created_changed_and_deleted_objects_are_edited():
    base = [config_map(name, a="x") for name in ("same", "changed", "deleted")]
    values = {"same": "x", "changed": "y", "created": "x", "rejected": 1}
    world = Planner(inputs_of([config_map(name, a=a) for name, a in values.items()], base)).world
    names = [*values, "deleted", "absent"]
    edited = {n for n in names if world.is_edited(Address("", "ConfigMap", "default", n))}
    assert edited == {"created", "changed", "deleted"}


@pytest.mark.parametrize("step", [1, -1])
def test_two_units_changes_to_one_object_are_united(step):
    planner = Planner(inputs_of([config_map(a="x")]))
    plain = planner.run()
    (change,) = plain.changes
    amendments = [
        replace(change, action="rejected", error="no", details={"deletion_policy": "Orphan"}),
        replace(change, sensitive=(("data", "a"),), details={"external_name": "one"}),
    ]
    (united,) = planner.finish([plain, Findings(amendments[::step], first_unit=9)]).changes
    assert (united.action, united.error, united.sensitive) == ("rejected", "no", (("data", "a"),))
    assert united.details == {"deletion_policy": "Orphan", "external_name": "one"}
