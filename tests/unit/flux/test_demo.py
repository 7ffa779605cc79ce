"""The demo's Flux example, which needs no helm."""

from diffs.api import plan_to_json
from tests.support.needs import REPOSITORY
from tests.support.repositories import plan_edit


def files_of(side):
    top = REPOSITORY / "dashboard/demo/examples/70-flux" / side
    return {path.relative_to(top).as_posix(): path.read_text() for path in top.rglob("*.yaml")}


def test_a_variable_replaces_machines_and_a_rename_risks_a_volume():
    plan = plan_to_json(plan_edit(files_of("desired"), files_of("base"), all_roots=False))
    assert sum(rollout["machines"] for rollout in plan["rollouts"]) == 30
    assert "PersistentVolumeClaim registry/layers" in plan["risks"][0]["message"]
    assert not plan["blocked"]
