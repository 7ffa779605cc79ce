import pickle
import random

import orjson
import pytest

from diffs.model.errors import InputError
from diffs.model.paths import describe
from diffs.planning.planner import Planner
from diffs.report.document import dump, plan_from_json
from diffs.report.html import render_html
from diffs.report.markdown import render_markdown
from diffs.report.text import render_text
from diffs.report.yaml_lines import to_yaml
from tests.support.objects import config_map, deployment, env, mutated, named, secret
from tests.support.plans import inputs_of, plan_of


def actions(plan):
    return {change.address: change.action for change in plan.changes}


def fields(plan):
    return [(describe(f.path), f.op) for change in plan.changes for f in change.fields]


@pytest.mark.parametrize("strategy", ["auto", "two-way", "server-side"])
def test_a_base_shows_removed_fields_and_objects(strategy):
    base = [config_map(a="1", b="2"), config_map("gone"), config_map("kept")]
    plan = plan_of(
        [config_map(a="1"), config_map("kept"), config_map("new")], base, strategy=strategy
    )
    assert list(actions(plan).values()) == ["update", "unchanged", "create", "delete"]
    assert fields(plan) == [("data.b", "remove")]


@pytest.mark.parametrize("strategy", ["auto", "two-way"])
def test_a_plan_that_cannot_see_removals_says_so(strategy):
    plan = plan_of(
        config_map(a="1"),
        current=[config_map(a="1", b="2"), config_map("other")],
        strategy=strategy,
    )
    assert actions(plan) == {"ConfigMap/default/settings": "unchanged"}
    assert [d for d in plan.diagnostics if d.severity == "warning"]


def test_a_base_beside_a_snapshot_deletes_only_what_both_have():
    base = [config_map(a="1", b="2"), config_map("gone"), config_map("gone-already")]
    current = [config_map(a="1", b="2", c="3"), config_map("gone"), config_map("theirs")]
    plan = plan_of(config_map(a="1"), base, current)
    assert list(actions(plan).values()) == ["update", "delete"]
    assert fields(plan) == [("data.b", "remove")]


def test_namespaces_are_filled_in_and_dropped_as_the_server_does():
    role = named("rbac.authorization.k8s.io/v1", "ClusterRole", "view")
    role["metadata"]["namespace"] = "ignored"
    plan = plan_of([role, config_map()], namespace="shop")
    assert [change.namespace for change in plan.changes] == [None, "shop"]


def test_a_changed_field_names_its_line():
    (change,) = plan_of(to_yaml(config_map(a="1", b="3")), config_map(a="1", b="2")).changes
    assert list(map(str, change.fields[0].because)) == ["desired.yaml:4"]


def test_a_rejection_blocks_and_is_never_no_changes():
    plan = plan_of([deployment(replicas="two"), config_map()], [deployment(), config_map()])
    assert (plan.blocked, plan.has_changes) == (True, True)
    assert list(actions(plan).values()) == ["rejected", "unchanged"]


def test_an_empty_input_is_an_error_unless_it_deletes_a_base():
    with pytest.raises(InputError, match="no Kubernetes objects"):
        plan_of("# nothing\n", current=config_map())
    assert plan_of("", config_map()).summary["delete"] == 1


def test_shards_join_to_the_same_plan_in_any_order():
    desired, base = ([config_map(f"c{n}", a=str(n % m)) for n in range(450)] for m in (2, 3))
    planners = [Planner(inputs_of(desired, base)) for _ in range(3)]
    parts = [pickle.loads(pickle.dumps(p.run(n, 3))) for n, p in enumerate(planners)]
    assert dump(planners[0].finish(reversed(parts))) == dump(plan_of(desired, base))


def digests(desired, current, key=b"key"):
    planner = Planner(inputs_of(desired, current=current))
    return planner.digests([planner.run()], key)


def test_digests_follow_secrets_and_the_key_but_not_formatting_or_churn():
    stored = named("v1", "Secret", "credentials", type="Opaque", data={"a": "aGk="})
    usual = digests(secret(a="one"), stored)
    assert digests(to_yaml(secret(a="one")), stored) == usual
    churned = stored | {"metadata": {"name": "credentials", "labels": {"a": "b"}}}
    assert [a == b for a, b in zip(digests(secret(a="one"), churned), usual, strict=True)] == [
        True,
        False,
        True,
    ]
    assert [a == b for a, b in zip(digests(secret(a="two"), stored), usual, strict=True)] == [
        False,
        True,
        False,
    ]
    assert set(digests(secret(a="one"), stored, b"other")).isdisjoint(usual)


def test_any_edit_gives_a_plan_in_every_format_or_an_input_error():
    rng = random.Random(1)
    role = named(
        "rbac.authorization.k8s.io/v1",
        "Role",
        "r",
        rules=[{"verbs": ["get"], "apiGroups": [""], "resources": ["pods"]}],
    )
    service = named("v1", "Service", "s", spec={"type": "NodePort", "ports": [{"port": 80}]})
    samples = [deployment(env=env(TOKEN="abcdefgh")), secret(a="b"), role, service]
    planned = 0
    for _ in range(400):
        sample = rng.choice(samples)
        sides = [mutated(rng, sample), rng.choice([sample, mutated(rng, sample)])]
        try:
            plan = plan_of([sides[0]], **{rng.choice(["base", "current"]): [sides[1]]})
        except InputError:
            continue
        planned += 1
        stored = plan_from_json(orjson.loads(dump(plan)))
        for render in (dump, render_text, render_markdown, render_html):
            assert render(stored) == render(plan)
    assert planned > 80
