"""Seeded random globs, generators and broken objects."""

import itertools
import json
import random
from fnmatch import fnmatchcase

import pytest

from diffs.gitops.argo_cd.globs import fixed_folder, matcher
from diffs.model.errors import TopoplanError
from diffs.model.json_patch import apply_operation
from diffs.model.paths import leaves, pointer
from diffs.model.values import clone
from tests.support.argo_cd import (
    URL,
    app_spec,
    application_set,
    cluster_secret,
    manifest,
    plan_argo,
)
from tests.support.repositories import commit, git, settings

PATHS = [
    "/".join(steps) for n in (1, 2, 3) for steps in itertools.product(["a", "b", "ab.x"], repeat=n)
]
PIECES = ["a", "b", ".x", "/", "/", "*", "*", "**", "?", "[ab]", "[a-b]"]


def patterns(seed, number):
    chance = random.Random(seed)
    made = ("".join(chance.choices(PIECES, k=chance.randint(1, 5))) for _ in range(number))
    return [text for text in made if "//" not in f"/{text}/"]


def test_globs_agree_with_fnmatch_where_the_dialects_do():
    for pattern in patterns(1, 300):
        steps, folder = pattern.split("/"), fixed_folder(pattern)
        for path in PATHS:
            assert matcher(pattern, "filter")(path) == fnmatchcase(path, pattern), pattern
            own = path.split("/")
            by_step = len(own) == len(steps) and all(map(fnmatchcase, own, steps))
            assert matcher(pattern, "folder")(path) == by_step, pattern
            assert not by_step or path.startswith(folder)


def test_pathspecs_agree_with_git(tmp_path):
    files = [path for path in PATHS if path.endswith(".x") and path.count(".x") == 1]
    commit(tmp_path, dict.fromkeys(files, ""))
    for pattern in patterns(2, 120):
        listed = git(tmp_path, "ls-files", "--", pattern).split()
        assert sorted(filter(matcher(pattern, "pathspec"), files)) == sorted(listed), pattern


@pytest.mark.parametrize(
    ("pattern", "dialect", "path", "matches"),
    [
        ("{a,b/{c,d}}.yaml", "filter", "b/d.yaml", True),
        ("{a,b}", "folder", "a", False),
        ("[!a]", "filter", "b", True),
        ("[!a]", "folder", "b", False),
        ("a/**/*.yaml", "values", "a/b.yaml", True),
        ("a/**/*.yaml", "pathspec", "a/b.yaml", False),
        ("a/*.yaml", "values", "a/b/c.yaml", False),
        ("[a", "filter", "[a", False),
        ("*a" * 200 + "b", "filter", "a" * 400, False),
    ],
)
def test_each_dialect_has_its_own_rules(pattern, dialect, path, matches):
    assert matcher(pattern, dialect)(path) is matches


def test_any_text_is_a_glob():
    chance = random.Random(3)
    for _ in range(500):
        text = "".join(chance.choices("a/*?[]{},!^-\\é\0\ud800", k=chance.randint(0, 8)))
        assert matcher(text, chance.choice(["filter", "folder", "pathspec", "values"]))(text) in (
            True,
            False,
        )


def random_generator(chance, keys, depth=0):
    """Give a generator over some keys, and the rows that it must yield."""
    kind = chance.choice(["list", "matrix", "merge"]) if depth < 2 and len(keys) > 1 else "list"
    if kind == "list":
        rows = [{key: chance.choice("xyz") for key in keys} for _ in range(chance.randint(0, 4))]
        rows = list({row[keys[0]]: row for row in rows}.values())
        generator = {"list": {"elements": rows}}
    elif kind == "matrix":
        half = len(keys) // 2
        (one, left), (two, right) = (
            random_generator(chance, k, depth + 1) for k in (keys[:half], keys[half:])
        )
        generator, rows = (
            {"matrix": {"generators": [one, two]}},
            [a | b for a in left for b in right],
        )
    else:
        (one, left), (two, right) = (random_generator(chance, keys, 2) for _ in "12")
        generator = {"merge": {"mergeKeys": keys[:1], "generators": [one, two]}}
        rows = [next((b for b in right if b[keys[0]] == a[keys[0]]), a) for a in left]
    if chance.random() < 0.3:
        key, operator = chance.choice(keys), chance.choice(["In", "NotIn"])
        generator["selector"] = {
            "matchExpressions": [{"key": key, "operator": operator, "values": ["x"]}]
        }
        rows = [row for row in rows if (row[key] == "x") == (operator == "In")]
    return generator, rows


@pytest.mark.parametrize("dot", ["", "."])
def test_an_edited_generator_creates_and_deletes_the_difference_of_its_rows(dot):
    chance, name = random.Random(4), "".join(f"{{{{{dot}{key}}}}}" for key in "abcd")
    for _ in range(40):
        sides, names = [], []
        for generator, rows in (random_generator(chance, list("abcd")) for _ in "12"):
            text = application_set([generator], name, app_spec("shop", name), goTemplate=bool(dot))
            sides.append({"boot/set.yaml": text, "shop/a.yaml": settings()})
            names.append({"".join(row[key] for key in "abcd") for row in rows})
        changes = [c for c in plan_argo(*sides).changes if c.kind == "ConfigMap"]
        for action, expected in (("create", names[0] - names[1]), ("delete", names[1] - names[0])):
            assert {c.namespace for c in changes if c.action == action} == expected


def test_a_wrong_value_anywhere_gives_a_plan_or_a_clear_error():
    kustomize = {
        "images": ["a:1"],
        "replicas": [{"name": "a", "count": 1}],
        "components": ["c"],
        "commonLabels": {"a": "b"},
    }
    helm = {
        "valueFiles": ["$v/{{name}}.yaml"],
        "parameters": [{"name": "a", "value": "b"}],
        "fileParameters": [{"name": "a", "path": "b"}],
        "values": "a: b",
    }
    sources = [
        {
            "repoURL": URL,
            "path": "shop",
            "ref": "v",
            "directory": {"include": "*", "jsonnet": {"libs": ["a"]}},
        },
        {"repoURL": URL, "path": "shop", "kustomize": kustomize},
        {
            "repoURL": "https://charts.example.com",
            "chart": "a",
            "targetRevision": "1",
            "helm": helm,
        },
    ]
    ignored = [{"kind": "*", "jsonPointers": ["/data"], "jqPathExpressions": [".data[]"]}]
    policy = {"syncOptions": ["RespectIgnoreDifferences=true"]}
    term = {"key": "a", "operator": "NotIn", "values": ["b"]}
    clusters = {"clusters": {"selector": {"matchExpressions": [term]}, "values": {"a": "{{name}}"}}}
    by_git = {
        "git": {
            "repoURL": URL,
            "revision": "HEAD",
            "directories": [{"path": "*"}],
            "values": {"b": "c"},
        }
    }
    by_list = {"list": {"elements": [{"name": "a", "values": {"a": "b"}}], "elementsYaml": "[]"}}
    generators = [
        {"matrix": {"generators": [clusters, by_git]}},
        {
            "merge": {
                "mergeKeys": ["name"],
                "generators": [by_list, clusters],
                "template": {"spec": {}},
            }
        },
    ]
    chance = random.Random(5)
    wrong = [None, 7, True, "", "{{", "{{name}}", "../..", "\0", [], [7], [{}], {}, {"a": [7]}]
    for _ in range(100):
        spec = app_spec(
            "shop", sources=chance.sample(sources, 3), ignoreDifferences=ignored, syncPolicy=policy
        )
        kind = chance.choice(["Application", "ApplicationSet"])
        if kind == "ApplicationSet":
            template = {
                "metadata": {"name": "{{name}}{{path}}", "labels": {"a": "b"}},
                "spec": spec,
            }
            spec = {"generators": generators, "template": template, "templatePatch": "spec: {}"}
        broken = clone(spec)
        path = chance.choice([path for path, _ in leaves(spec)])
        at = pointer(path[: chance.randint(max(1, len(path) - 2), len(path))])
        apply_operation(broken, {"op": "replace", "path": at, "value": chance.choice(wrong)})
        files = {"shop/a.yaml": settings(), "boot/b.yaml": chance.choice(["", cluster_secret("a")])}
        sides = [
            files | {"boot/a.yaml": manifest("argoproj.io/v1alpha1", kind, "a", spec=s)}
            for s in (broken, spec)
        ]
        try:
            plan_argo(*sides)
        except TopoplanError:
            continue
        except Exception as error:
            pytest.fail(f"{at} in {json.dumps(broken)}: {error!r}")
