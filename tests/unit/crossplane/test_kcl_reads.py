"""Leaving out what a KCL program does not read saves runs, and never changes its result."""

import random

import pytest

from diffs.expand.crossplane.functions.kcl import process
from diffs.expand.crossplane.functions.kcl.program import KclProgram
from diffs.expand.crossplane.functions.kcl.reads import EVERYTHING
from tests.support.compositions import (
    composed,
    composite,
    composition,
    kcl,
    kcl_bucket,
    patching,
    provider,
    resource,
    xrd,
)
from tests.support.plans import plan_of

BEFORE = """import json
_p = option("params")
_spec = _p.oxr.spec
tags = _spec?.tags
_key = "a"
_again = _spec.tags
_again |= {c = 3}
_size = lambda given {
    len(given)
}"""
EXPRESSIONS = [
    "tags.a",
    "tags[_key]",
    '_spec["tags"]["b"]',
    "len(tags)",
    "_size(_spec.tags)",
    "len(json.encode(_spec.tags))",
    '"${tags.a}-${len(_spec.tags)}"',
    "[k for k in tags]",
    '"b" in tags',
    '"z" not in _spec.tags',
    "1 in _spec.ports",
    "len(_again)",
    "len({**tags})",
    "len($tags)",
    "typeof(_spec.other?.missing)",
    "bool(_spec.other)",
    "_spec.ports[1:]",
    "_spec.ports[tags.a]",
    "_spec.name.upper()",
    '"net" in _p.ocds',
    "len(_p.ocds)",
    'typeof(_p.ocds?["absent"])',
    '_p.ocds?["n" + "et"]?.Resource?.spec?.forProvider?.size',
    "[len(v.Resource.spec.forProvider) for _, v in _p.ocds]",
    'len(option("params", default={}).oxr.spec.tags)',
    'len(option("par" + "ams").oxr.spec.tags)',
    'len(option("resource_list").functionConfig.spec.params.oxr.spec.tags)',
]


def objects(fields):
    spec = {"tags": {"a": 1, "b": 2}, "other": {"x": 1, "y": 2}, "ports": [1, 2]}
    given = composite()
    given["spec"] = spec | {"name": "n"}
    network = patching(resource("net", kind="Network", size=5, zone="a"))
    return [xrd(), composition(network, kcl(kcl_bucket(fields, before=BEFORE))), given]


@pytest.mark.parametrize("first", EXPRESSIONS)
def test_the_result_is_that_of_the_whole_request(monkeypatch, first):
    second = random.Random(first).choice(["tags.a", "_spec.other.x", "_spec.name"])
    given = objects(f"a = {first}\n        b = {second}")
    narrow = provider(composed(plan_of(given))["db"])
    monkeypatch.setattr(KclProgram, "reads", EVERYTHING)
    assert narrow == provider(composed(plan_of(given))["db"])


def test_an_unknown_value_that_is_not_read_costs_no_run(monkeypatch):
    ask, requests = process.ask, []
    monkeypatch.setattr(process, "ask", lambda *given: requests.append(given[2]) or ask(*given))
    assert provider(composed(plan_of(objects("a = tags.a")))["db"]) == {"a": 1}
    assert sum("run" in request for request in requests) == 1
