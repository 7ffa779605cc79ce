"""A schema in an upload can ask for any amount of work. Unchecked, each of these takes minutes."""

from random import Random

import pytest

from diffs.merge.openapi import ValidationBudget, budget, sandbox, validate
from diffs.model.errors import LimitError
from tests.support.emulation import GADGET, example
from tests.support.plans import plan_of

NOISE = "".join(Random(1).choices("ab", k=500_000))
SLOW_PATTERN = "(.*a[ab]{999})" * 20 + "c"
DOUBLING = "self.join('')" + ".replace('a', self.join(''))" * 5 + " != ''"


def ruled(*rules):
    validations = [{"rule": rule} for rule in rules]
    return {"x-kubernetes-preserve-unknown-fields": True, "x-kubernetes-validations": validations}


def gadget_crd(spec):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    return GADGET | {"spec": GADGET["spec"] | {"versions": [version]}}


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        (["a"] * 100, ruled("self" + ". // hidden\nmap(x, x + x + x + x + x + x)" * 12 + " != []")),
        (NOISE, ruled(f"self.matches('{SLOW_PATTERN}')")),
        (NOISE, {"pattern": SLOW_PATTERN}),
    ],
    ids=["memory", "matches", "pattern"],
)
def test_one_costly_call_is_ended_and_the_next_rule_still_runs(value, schema):
    shared = ValidationBudget()
    verdict = validate(value, schema, budget=shared)
    assert verdict.problems == []
    assert "too much time or memory" in verdict.unevaluated[0].message
    assert "failed rule" in validate(1, ruled("self > 1"), budget=shared).problems[0].message


@pytest.mark.parametrize(
    ("value", "items"),
    [
        ([list(range(90))] * 200, ruled(*["self.all(a, self.all(b, a >= 0))"] * 2000)),
        (["a"], {"allOf": [{"pattern": rf"\pL{{300}}|a|{n}"} for n in range(2000)]}),
        (list(range(9000)), {"allOf": [{"minimum": 0}] * 9000}),
    ],
    ids=["rules", "patterns", "keywords"],
)
def test_many_cheap_steps_end_with_the_budget(monkeypatch, value, items):
    monkeypatch.setattr(budget, "_RESERVE", 0.1)
    verdict = validate(value, {"type": "array", "items": items})
    assert verdict.problems == []
    assert "not fully evaluated" in verdict.unevaluated[-1].message


def test_a_costly_rule_is_not_tried_on_every_object():
    gadgets = [
        example("Gadget", f"metadata: {{name: g{n}}}") | {"spec": ["a"] * 100} for n in range(300)
    ]
    plan = plan_of([gadget_crd(ruled(DOUBLING)), *gadgets])
    warnings = [d.message for d in plan.diagnostics if d.code == "rule-not-evaluated"]
    assert len(warnings) == len(gadgets)
    assert sum("too much time or memory" in warning for warning in warnings) == 3


def test_a_large_pattern_is_still_matched():
    tag = {"pattern": r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,128}$"}
    assert validate("été 1", tag) == validate("", {})
    assert validate("a!", tag).problems[0].message.endswith("$'")


def test_unclosed_quotes_and_reserved_names_are_read_in_one_pass():
    assert "syntax" in validate(1, ruled("'" + "\\'" * 100_000)).unevaluated[0].message
    value, schema = 1, {}
    for _ in range(50):
        value, schema = {"in": value}, {"properties": {"in": schema}}
    assert validate(value, schema | ruled("true")).problems == []


def test_defaults_that_multiply_are_refused():
    schema = {"type": "object"}
    for _ in range(9):
        inner = {"type": "array", "default": [{"note": "x" * 200}] * 10, "items": schema}
        schema = {"type": "object", "properties": {"a": inner, "note": {"type": "string"}}}
    with pytest.raises(LimitError, match=r"Gadget.*/shop/web: the schema's defaults"):
        plan_of([gadget_crd(schema), example("Gadget") | {"spec": {}}])


def test_the_sandbox_imports_nothing_from_the_working_folder(monkeypatch, tmp_path):
    (tmp_path / "orjson.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    sandbox._stop()
    assert validate(1, ruled("self > 1")).problems
    assert not (tmp_path / "imported").exists()


def test_without_the_cel_library_a_rule_is_reported_as_not_evaluated(monkeypatch, tmp_path):
    (tmp_path / "cel_expr_python.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    sandbox._stop()
    verdict = validate(1, ruled("self > 1"))
    sandbox._stop()
    assert verdict.problems == []
    assert "cel-expr-python, is not installed" in verdict.unevaluated[0].message


def test_without_a_sandbox_a_rule_is_reported_as_not_evaluated(monkeypatch, tmp_path):
    sandbox._stop()
    monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))
    assert "could not be started" in validate(1, ruled("self > 1")).unevaluated[0].message
