"""Builds compared with kustomize 5.8.1: its recorded output, and the program itself."""

import json
import random
from pathlib import Path

import pytest

from diffs.load.trees import DiskTree
from diffs.model.errors import InputError
from tests.support.needs import program, shared_cases
from tests.support.overlays import (
    RandomTree,
    build,
    built,
    comparable,
    ours,
    printed,
    theirs,
    write_tree,
)

LINES = Path(__file__).with_name("kustomize_cases.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_recorded_case(case):
    files = {name: text.encode(errors="surrogateescape") for name, text in case["files"].items()}
    if case["expected"] is not None:
        assert ours(files, case["build"]) == printed(case["expected"])
        return
    with pytest.raises(InputError) as failure:
        built(files, f"/{case['build']}")
    assert failure.value.file


@pytest.mark.parametrize("case", shared_cases("corpus/kustomize/real-*"))
def test_real_repository(case):
    folder = case / "input" / json.loads((case / "case.json").read_text())["build"]
    bodies = [resource.body for resource in build(DiskTree(), str(folder)).resources]
    assert comparable(bodies) == printed((case / "expected.yaml").read_text())


@pytest.mark.parametrize("seed", [*range(40), 54, 63, 107])
def test_generated_tree_builds_as_with_kustomize(seed, tmp_path):
    files = RandomTree(random.Random(seed)).files
    assert ours(files, "top") == theirs(program("kustomize"), write_tree(tmp_path, files) / "top")


def test_most_generated_trees_build():
    results = [ours(RandomTree(random.Random(seed)).files, "top") for seed in range(20)]
    assert results.count("fails") < 10


@pytest.mark.parametrize(
    "document",
    [
        "# head\nz: 1  # why\n\ndb:\n    # the host\n    host: 'old'\n    list:\n      - a\n",
        'db: {host: old, port: 1}\ntext: |\n  # not a comment\n  two\nlast: "x"\n# foot\n',
        "db:\n  host:\told\n",
        '{\n  "z": [],\n  "db": {"host": "old", "a": "<"}\n}\n',
    ],
)
def test_document_in_a_string_is_rewritten_as_with_kustomize(document, tmp_path):
    target = {"select": {"name": "app"}, "fieldPaths": ["data.file.db.host"]}
    kustomization = {
        "configMapGenerator": [{"name": "app", "files": ["file"]}],
        "replacements": [{"sourceValue": "new", "targets": [target]}],
    }
    files = {"kustomization.yaml": json.dumps(kustomization), "file": document}
    assert ours(files, "") == theirs(program("kustomize"), write_tree(tmp_path, files)) != "fails"


APP = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  creationTimestamp: null
  annotations:
spec:
  replicas: 1
  selector:
  template:
    spec:
      containers:
      - name: main
        image: nginx:1.20
        env: [{name: N, value: "1"}]
        args: [--x]
"""
HEAD = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web"
EVERY = "target: {kind: Deployment}"
CORNERS = [
    "configMapGenerator: [{name: a, literals: [80=x]}]",
    "configMapGenerator: [{name: a, literals: [true=x, on=y], options: {labels: {'1': a}}}]",
    "configMapGenerator: [{name: '1', literals: [on=y, a=2024-01-02, b=null]}]",
    "commonAnnotations: {'80': x}",
    "namePrefix: a,b\nnameSuffix: c",
    f"patches: [{{patch: '{HEAD}}}, spec: {{a: &a {{80: x}}, b: *a}}}}'}}]",
    "commonLabels: {a: '', b: null}\nnamespace: '1'",
    "namePrefix: ''\nimages: [{name: nginx, newTag: '1.10'}, {name: ''}]\n---\nignored: true",
    f"patches: [{{patch: '{HEAD}}}, spec: {{replicas: 2, replicas: 3}}}}'}}]",
    f"patches: [{{patch: '{HEAD}, labels: {{a: null, b: 1}}}}}}', {EVERY}}}]",
    f"patches: [{{patch: '{HEAD}, annotations: null}}, spec: {{$patch: replace}}}}'}}]",
    f"patches: [{{patch: '{HEAD}}}, $patch: delete}}', {EVERY}}}]",
    "patches: [{patch: '# nothing'}]",
    f"patches: [{{patch: '[]', {EVERY}}}]",
    f"patches: [{{patch: '- {{op: add, path: spec/x, value: 1000000}}', {EVERY}}}]",
    f"patches: [{{patch: '[{{op: add, path: /x, value: 1}}]', {EVERY}}}]",
    f"patches: [{{patch: '- {{op: remove, path: /metadata/annotations}}', {EVERY}}}]",
    "replacements: [{sourceValue: a, targets: []}]",
    "replacements: [{sourceValue: a, targets: [{select: {}, fieldPaths: [spec.selector]}]}]",
    "replacements: [{sourceValue: a, targets: [{select: {}, options: {create: true},"
    " fieldPaths: [metadata.annotations.a]}]}]",
    "replacements: [{sourceValue: a, targets: [{select: {}, options: {create: true},"
    " fieldPaths: [metadata.creationTimestamp.a]}]}]",
    "replacements: [{source: {fieldPath: spec.template}, targets: [{select: {},"
    " options: {create: true}, fieldPaths: [spec.copy, spec.replicas]}]}]",
    "replacements: [{source: {fieldPath: spec.replicas}, targets: [{select: {},"
    " fieldPaths: ['spec.template.spec.containers.0.args.[=--x]', metadata.name]}]}]",
]


@pytest.mark.parametrize("text", CORNERS)
def test_corner_builds_as_with_kustomize(text, tmp_path):
    files = {"kustomization.yaml": f"resources: [app.yaml]\n{text}", "app.yaml": APP}
    assert ours(files, "") == theirs(program("kustomize"), write_tree(tmp_path, files))


@pytest.mark.parametrize(
    "metadata",
    [
        "  annotations: {a: old, b: kept}\n  annotations: {a: new, c: d}\n  annotations: {c: e}\n",
        "  annotations: {a: old, a: new}\n",
        "  labels: {a: old}\n  labels: {b: new}\n",
        "spec:\n  metadata:\n    annotations: {a: old, a: new}\n",
    ],
)
def test_duplicate_keys_are_merged_or_refused_as_with_kustomize(metadata, tmp_path):
    files = {
        "top/kustomization.yaml": "resources: [a.yaml]\n",
        "top/a.yaml": f"apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\n{metadata}",
    }
    assert ours(files, "top") == theirs(program("kustomize"), write_tree(tmp_path, files) / "top")
