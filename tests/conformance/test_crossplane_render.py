"""Real Compositions, rendered and planned."""

import json

import pytest

from diffs.expand.crossplane.planning.affected import find_roots
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.planning.render import composite_of, nested_composite, reconcile_once
from diffs.model.paths import get_at, parse_pointer
from diffs.model.values import same
from diffs.planning.planner import render_generated
from diffs.planning.request import PlanOptions
from diffs.planning.world import PlanWorld
from tests.support.needs import shared_cases
from tests.support.plans import inputs_of, plan_of

CASES = shared_cases("corpus/crossplane/render/*")
RESOURCE_NAME = "crossplane.io/composition-resource-name"


def observed(case):
    return case / "observed" if (case / "observed").exists() else None


def facts_of(case):
    return json.loads((case / "facts.json").read_text())


def every_level(facts):
    yield facts
    for inner in facts.get("nested", {}).values():
        yield from every_level(inner)


def holds(body, fact):
    return same(get_at(body, parse_pointer(fact["path"], body)), fact["value"])


def check(composite, facts, edits):
    run = reconcile_once(composite, edits)
    assert sorted(run.desired) == facts["composed"]
    assert [f for f in facts["facts"] if not holds(run.desired[f["resource"]].body, f)] == []
    assert [f for f in facts.get("composite", []) if not holds(run.composite.body, f)] == []
    assert sorted(run.observed.keys() - run.desired.keys()) == facts.get("deleted", [])
    warned = [
        *run.held,
        *(diagnostic.key for diagnostic in run.diagnostics if diagnostic.severity != "note"),
    ]
    assert len(warned) == len(facts.get("warnings", []))
    assert all(key in text for key, text in zip(warned, facts.get("warnings", []), strict=True))
    children = {key: nested_composite(key, run, composite, edits) for key in run.desired}
    assert {key for key, child in children.items() if child} == set(facts.get("nested", {}))
    for key, inner in facts.get("nested", {}).items():
        check(children[key], inner, edits)


@pytest.mark.parametrize("case", CASES)
def test_one_reconcile_matches_the_facts(case):
    edits = Edits(PlanWorld(inputs_of(case / "input", current=observed(case)), PlanOptions()))
    (subject,) = find_roots(edits, [])
    check(composite_of(subject, edits), facts_of(case), edits)


@pytest.mark.parametrize("case", CASES)
def test_render_prints_every_level_and_nothing_pending(case):
    rendered = render_generated(inputs_of(case / "input", current=observed(case)))
    keys = [body["metadata"]["annotations"][RESOURCE_NAME] for body in rendered]
    assert sorted(keys) == sorted(k for f in every_level(facts_of(case)) for k in f["composed"])


@pytest.mark.parametrize("case", CASES)
def test_the_plan_has_every_resource_at_its_own_address(case):
    plan, facts = plan_of(case / "input", current=observed(case)), facts_of(case)
    assert [d.message for d in plan.diagnostics if d.severity == "error"] == []
    composed = [change for change in plan.changes if change.origin.role]
    at_once = [
        c.origin.role for c in composed if c.action != "delete" and "pending" not in c.details
    ]
    assert sorted(at_once) == sorted(key for f in every_level(facts) for key in f["composed"])
    assert [c.origin.role for c in composed if c.action == "delete"] == facts.get("deleted", [])
    assert not any(change.address.endswith(")") for change in plan.changes)


@pytest.mark.parametrize("case", CASES)
def test_a_revision_does_not_differ_from_itself(case):
    plan = plan_of(case / "input", base=case / "input")
    assert not plan.has_changes
    assert not plan.blocked
