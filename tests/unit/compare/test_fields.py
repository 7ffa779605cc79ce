import json
import random

import deepdiff
import pytest

from diffs.compare.fields import field_changes
from diffs.model.paths import describe, get_at
from diffs.model.values import ABSENT, same
from tests.support.objects import env, mutated, random_value
from tests.support.plans import plan_of


def summary(before, after, **options):
    return [(describe(f.path), f.op) for f in field_changes(before, after, **options)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (env(A="1", C="3"), env(A="1", B="2", C="3"), [("x[name=B]", "add")]),
        (env(A="1", B="2", C="3"), env(C="3", A="1", B="2"), [("x[name=C]", "move")]),
        (env(A="1", B="2"), env(B="3"), [("x[name=A]", "remove"), ("x[name=B].value", "change")]),
        (["-a", "-c"], ["-a", "-b", "-c"], [("x[1]", "add")]),
        (["a", "b", "c"], ["b", "c", "a"], [("x[2]", "move")]),
        (["a", "a"], ["a"], [("x[1]", "remove")]),
        ({"__a": 1}, {"__a": 2}, [("x.__a", "change")]),
        ({"a": 1}, {"b": 1}, [("x.a", "remove"), ("x.b", "add")]),
        ({"a": None}, {}, [("x.a", "remove")]),
        (True, 1, [("x", "change")]),
        ({}, [], [("x", "change")]),
        (1, 1.0, []),
    ],
)
def test_field_changes(before, after, expected):
    assert summary({"x": before}, {"x": after}) == expected


def test_json_in_a_string_is_compared_by_field_when_asked():
    before, after = {"p": '{"a": ["get"], "b": 1}'}, {"p": '{"a": ["get", "put"], "b": 1}'}
    assert summary(before, after) == [("p", "change")]
    assert summary(before, after, embedded_json=True) == [("p.a[1]", "add")]
    assert summary(before, {"p": '{"b":1,"a":["get"]}'}, embedded_json=True) == [("p", "change")]


def test_values_differ_exactly_when_some_field_does():
    rng = random.Random(1)
    for _ in range(1500):
        before = {"a": random_value(rng), "b": random_value(rng)}
        after = mutated(rng, mutated(rng, before))
        fields = field_changes(before, after)
        assert bool(fields) != same(before, after)
        for field in (f for f in fields if f.op != "move"):
            assert field.before is (
                ABSENT if field.op == "add" else get_at(before, field.before_at)
            )
            assert field.after is (
                ABSENT if field.op == "remove" else get_at(after, field.after_at)
            )


def test_every_item_of_a_long_keyed_list_is_traced_to_its_line():
    def thing(value):
        items = "".join(f"  - name: n{n}\n    value: {value}\n" for n in range(3000))
        return f"apiVersion: example.com/v1\nkind: T\nmetadata:\n  name: t\nspec:\n  l:\n{items}"

    (change,) = plan_of(thing(2), thing(1)).changes
    assert [field.because[0].line for field in change.fields] == list(range(8, 6008, 2))


def test_deepdiff_finds_the_nested_paths_once_for_a_repeated_edit(monkeypatch):
    calls = []

    def recording(old, new, **options):
        calls.append((old, new))
        return real(old, new, **options)

    real = deepdiff.DeepDiff
    monkeypatch.setattr(deepdiff, "DeepDiff", recording)
    for name in "abc":
        before, after = ({"name": name, "spec": {"only-here": n, "kept": 1}} for n in (1, 2))
        assert summary(before, after) == [("spec.only-here", "change")]
    assert calls == [({"spec": {"only-here": 0}}, {"spec": {"only-here": 1}})]


def test_json_in_a_string_at_the_depth_limit_is_compared():
    def nested(value, depth=200):
        return {"a": nested(value, depth - 1)} if depth else value

    before, after = (nested(json.dumps(nested(n))) for n in (1, 2))
    (field,) = field_changes(before, after, embedded_json=True)
    assert field.embedded
    assert field.before != field.after
