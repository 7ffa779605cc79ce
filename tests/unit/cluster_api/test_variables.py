import pytest

from tests.support.fleets import Fleet, codes, converged, message, rollouts
from tests.support.plans import plan_of


def tuned():
    fleet = Fleet()
    fleet.define("team", type="string")
    properties = {"pods": {"type": "integer", "default": 110}, "note": {"type": "string"}}
    schema = fleet.define("kubelet", type="object", default={}, properties=properties)
    fleet.patch("pods", '{name: max-pods, value: "{{ .kubelet.pods }}"}')
    return fleet, schema["properties"]


@pytest.mark.parametrize("values", [{}, {"team": "a"}, {"kubelet": {"note": "n"}}])
def test_a_stored_default_outlives_an_edit_to_the_class(values):
    fleet, properties = tuned()
    if values:
        fleet.set(**values)
    base = fleet.objects()
    properties["pods"]["default"] = 150
    plan = plan_of(fleet.objects(), base=base)
    assert rollouts(plan) == []
    assert "default of kubelet does not reach alpha" in message(plan, "no-effect")
    assert ("client-side-apply" in codes(plan)) == bool(values)


def test_dropping_a_value_brings_in_todays_default():
    fleet, properties = tuned()
    fleet.set(team="a", kubelet={"pods": 110})
    base = fleet.objects()
    properties["pods"]["default"] = 150
    fleet.set(team="a")
    assert len(plan_of(fleet.objects(), base=base).rollouts) == 2


def test_a_new_default_reaches_clusters_that_are_not_submitted():
    fleet = Fleet()
    current = converged(fleet.objects())
    fleet.define("zone", type="string", default="a")
    fleet.patch("zone", "{name: zone, value: {{ .zone }} }")
    fleet.clusters.clear()
    assert len(plan_of(fleet.objects(), current=current).rollouts) == 2


def test_an_override_replaces_the_whole_value():
    fleet, _ = tuned()
    fleet.set(kubelet={"pods": 50})
    base = fleet.objects()
    fleet.groups()[1]["variables"] = {"overrides": [{"name": "kubelet", "value": {"note": "n"}}]}
    plan = plan_of(fleet.objects(), base=base)
    assert rollouts(plan) == [("alpha", "MachineDeployment", "b")]
    rotated = next(change for change in plan.changes if change.action == "replace")
    assert (rotated.fields[-1].before, rotated.fields[-1].after) == ("50", "110")


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"size": 5, "other": 1}, "does not define"),
        ({"size": "five"}, "integer"),
        ({"size": 7}, "not seven"),
        ({"size": 4}, "cannot shrink"),
    ],
)
def test_values_that_the_webhook_refuses(values, why):
    fleet = Fleet()
    rules = [
        {"rule": "self != 7", "message": "not seven"},
        {"rule": "self >= oldSelf", "message": "cannot shrink"},
    ]
    fleet.define("size", type="integer", **{"x-kubernetes-validations": rules})
    fleet.set(size=5)
    base = fleet.objects()
    fleet.set(**values)
    assert why in message(plan_of(fleet.objects(), base=base), "rejected")


def test_a_tightened_schema_stops_a_stored_cluster():
    fleet = Fleet()
    schema = fleet.define("size", type="integer")
    fleet.set(size=5)
    current = converged(fleet.objects())
    schema["maximum"] = 3
    fleet.clusters.clear()
    plan = plan_of(fleet.objects(), current=current)
    assert codes(plan, "error") == {"invalid-variables"}
    assert all(change.action != "rejected" for change in plan.changes)


def test_a_cluster_that_opts_out_in_the_same_change_may_roll_in_between():
    fleet = Fleet()
    base = fleet.objects()
    fleet.define("debug", type="boolean", default=True)
    fleet.patch("debug", "{name: debug, value: 'yes'}", enabledIf="{{ .debug }}")
    fleet.set(debug=False)
    plan = plan_of(fleet.objects(), base=base)
    assert rollouts(plan) == []
    assert "would replace the machines of a, b" in message(plan, "apply-order")


def test_a_stored_default_outlives_its_definition_and_stops_the_cluster():
    fleet = Fleet()
    fleet.define("zone", type="string", default="a")
    base = fleet.objects()
    del fleet.spec["variables"]
    assert codes(plan_of(fleet.objects(), base=base), "error") == {"rejected", "invalid-variables"}


def test_setting_a_variable_that_was_defaulted_is_not_called_idle():
    fleet = Fleet()
    fleet.define("pods", type="integer", default=110)
    fleet.patch("pods", '{name: max-pods, value: "{{ .pods }}"}')
    current = converged(fleet.objects())
    stored = next(body for body in current if body["kind"] == "Cluster")
    stored["spec"]["topology"]["variables"] = [{"name": "pods", "value": 110}]
    fleet.set(pods=20)
    plan = plan_of(fleet.objects(), current=current)
    assert len(plan.rollouts) == 2
    assert "no-effect" not in codes(plan)
