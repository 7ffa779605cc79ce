"""A Composition that would run for minutes fails alone, with its cause."""

import random

import pytest

from diffs.expand.crossplane.values import budget
from tests.support.compositions import (
    composite,
    composition,
    messages,
    patch,
    patching,
    resource,
    templating,
    xrd,
)
from tests.support.plans import plan_of

SPEC = {
    "text": "".join(random.Random(1).choices("ab", k=200_000)),
    "map": {f"k{number}": number for number in range(5_000)},
}
HASH = {"type": "string", "string": {"type": "Convert", "convert": "ToSha256"}}


def matching(patterns):
    listed = [{"type": "regexp", "regexp": pattern, "result": "x"} for pattern in patterns]
    transform = {"type": "match", "match": {"patterns": listed}}
    return patching(resource("db", patch("spec.text", "x", transform)))


def failure_of(*steps):
    plan = plan_of([xrd(), composition(*steps), composite(**SPEC)])
    (message,) = messages(plan, "composition-failed")
    return message


def test_regular_expressions_are_limited_together():
    assert "too costly" in failure_of(matching(["[ab]*a" + "[ab]{1000}" * 3 + "c"]))
    assert "too costly" in failure_of(matching(["c{500}"] * 50))
    assert "too large" in failure_of(matching(rf"\pL{{20}}{number}" for number in range(3000)))


def test_patch_sets_cannot_multiply_without_end(monkeypatch):
    monkeypatch.setattr(budget, "_MAX_SIZE", 2_000_000)
    resources = (resource(f"r{n}", {"type": "PatchSet", "patchSetName": "s"}) for n in range(500))
    sets = [{"name": "s", "patches": [patch("spec.absent", "x")] * 500}]
    assert "too much" in failure_of(patching(*resources, patchSets=sets))


@pytest.mark.parametrize(
    "steps",
    [
        [patching(resource("db", *[patch("spec.map", "x", HASH)] * 1000))],
        [templating("# nothing")] * 1000,
    ],
    ids=["patches", "steps"],
)
def test_work_that_produces_little_is_stopped_by_the_clock(monkeypatch, steps):
    monkeypatch.setattr(budget, "_MAX_CPU_SECONDS", 0.3)
    assert "takes too long" in failure_of(*steps)


def test_merging_into_a_large_value_again_and_again_is_paid_for(monkeypatch):
    monkeypatch.setattr(budget, "_MAX_SIZE", 2_000_000)
    merging = patch("metadata.labels", "tags", toFieldPath="ForceMergeObjects")
    assert "too much" in failure_of(patching(resource("db", *[merging] * 200, tags=SPEC["map"])))
