"""Seeded random field paths, and Compositions with any type in any place."""

import random

import pytest

from diffs.expand.crossplane.functions.template_functions import FUNCTIONS
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.errors import PatchError
from diffs.gotemplate import Dialect, compile_template
from diffs.model.errors import TopoplanError
from diffs.model.paths import get_at, leaves
from diffs.model.values import clone
from diffs.planning.planner import render_generated
from diffs.report.document import dump
from tests.support.compositions import (
    composite,
    composition,
    config,
    converged,
    environment,
    fmt,
    patch,
    patching,
    resource,
    templating,
    xrd,
)
from tests.support.plans import inputs_of, plan_of

JUNK = [None, True, 0, -1, 1.5, 1e300, "", "x", "a[", "#0", [], [None], [[1]], {}, {"a": {"b": 1}}]


def random_path(chance):
    steps = [chance.choice(["a", "b-c", "x.y/z", "0", 0, 3]) for _ in range(chance.randint(0, 4))]
    return ("root", *steps)


def spelled(step, chance):
    if isinstance(step, int):
        return f"[{step}]"
    bare = [] if "." in step else [f".{step}"]
    return chance.choice([f'["{step}"]', f"['{step}']", *bare])


def test_what_is_written_at_a_path_is_read_back():
    chance = random.Random(1)
    for _ in range(2000):
        path, target = random_path(chance), {}
        text = "".join(spelled(step, chance) for step in path).removeprefix(".")
        assert fieldpath.parse(text) == path
        fieldpath.write(target, path, "value")
        assert fieldpath.read(target, path) == "value"
        assert [where for where, leaf in leaves(target) if leaf is not None] == [path]


def test_any_text_is_a_path_or_a_clear_error():
    chance, parsed = random.Random(2), 0
    for _ in range(5000):
        text = "".join(chance.choices("ab.[]'\"*09٣ ", k=chance.randint(1, 8)))
        try:
            path = fieldpath.parse(text)
        except PatchError:
            continue
        parsed += 1
        assert not any(bracket in str(step) for step in path for bracket in "[]")
    assert 500 < parsed < 4500


def test_to_yaml_is_laid_out_as_in_go_and_reads_back():
    data = {"b": [{"c": [1, "2"], "d": {"e": None}}], "a10": "yes", "a9": "x\ny", "f": {}, "g": 1.5}
    dialect = Dialect(integers=True, functions=FUNCTIONS)
    assert compile_template("{{ toYaml . }}", dialect).render(data).text == (
        'a9: |-\n    x\n    y\na10: "yes"\nb:\n    - c:\n        - 1\n        - "2"\n'
        "      d:\n        e: null\nf: {}\ng: 1.5\n"
    )
    same = compile_template("{{ eq (toYaml . | fromYaml | toJson) (toJson .) }}", dialect)
    assert same.render(data).text == "true"


def sample(legacy):
    match = {"patterns": [{"type": "regexp", "regexp": "^e", "result": "x"}], "fallbackTo": "Input"}
    variables = [{"fromFieldPath": "spec.region"}]
    combine = {"variables": variables, "strategy": "string", "string": {"fmt": "%s"}}
    multiply = {"type": "math", "math": {"type": "Multiply", "multiply": 2}}
    db = resource(
        "db",
        {"type": "PatchSet", "patchSetName": "common"},
        patch("spec.size", "size", multiply, {"type": "convert", "convert": {"toType": "string"}}),
        patch("spec.region", "zone", {"type": "match", "match": match}, fromFieldPath="Required"),
        patch("status.id", "status.id", kind="ToCompositeFieldPath"),
        {"type": "CombineFromComposite", "combine": combine, "toFieldPath": "metadata.name"},
    )
    db["readinessChecks"] = [{"type": "MatchString", "fieldPath": "status.id", "matchString": "a"}]
    db["connectionDetails"] = [{"type": "FromValue", "name": "port", "value": "1"}]
    sets = [{"name": "common", "patches": [patch("spec.region", "region", fmt("%s"))]}]
    label = {"key": "site", "valueFromFieldPath": "spec.region"}
    selector = {"type": "Selector", "selector": {"mode": "Multiple", "matchLabels": [label]}}
    steps = (
        environment("site", selector),
        patching(db, patchSets=sets),
        templating("{{ len .desired.resources | printf `# %d` }}", options=["missingkey=zero"]),
    )
    made = composition(resources=[db], patchSets=sets) if legacy else composition(*steps)
    return [
        xrd(claim="Store"),
        made,
        config("site", {"site": "eu"}, a=1),
        composite(region="eu", size=1),
    ]


def damaged(objects, chance):
    copy = clone(objects)
    path = chance.choice([path for path, _ in leaves(copy)])
    path = path[: chance.randint(2, len(path))]
    get_at(copy, path[:-1])[path[-1]] = clone(chance.choice(JUNK))
    return copy


@pytest.mark.parametrize("legacy", [False, True])
def test_any_type_in_any_place_gives_a_plan_or_a_clear_error(legacy):
    chance, good, planned = random.Random(3), sample(legacy), 0
    claim = composite("orders", "Store", "team", region="eu", compositionRef={"name": "xstore"})
    stored = converged(good)
    edited = [*good[:3], composite(region="eu", size=2), claim]
    for _ in range(60):
        try:
            dump(plan_of(damaged(edited, chance), base=damaged(good, chance)))
            dump(plan_of(edited, current=damaged(stored, chance)))
            planned += 1
            render_generated(inputs_of(damaged(edited, chance), current=stored))
        except TopoplanError:
            continue
    assert planned > 30
