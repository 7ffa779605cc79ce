"""Seeded random Flux trees and expressions, compared with the real `flux`."""

import json
import random
import subprocess

import pytest

from diffs.gitops.flux.envsubst import envsubst
from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.load.documents import parse_documents
from diffs.load.sources import open_path
from diffs.model.errors import InputError
from diffs.model.resource import Address
from tests.support.needs import program
from tests.support.repositories import flux_kustomization, write

VARIABLES = {"A": "web-shop.eu", "B": "true", "N": "3", "E": "", "P": "a/b/c", "U8": "Éclair"}
OPERATORS = ["", "", ":=", ":-", "=", ":+", ":?", "^", "^^", ",", ",,", ":", "#", "##", "%", "%%"]
OPERATORS += ["/", "//", "/#", "/%"]
WORDS = ["1", "-2", "1:3", "web", "*-", ".*", "*/", "?", "[a-w]", "eu/us", "./-", "\\//-", "x y"]
WORDS += ["$$", "e/", ""]
AROUND = ["", "", "", "x", "$$", "$A", "$$${N}", "a: ", "* ", "it's ", "one\n", "\t", "# ", "0"]


def expression(draw, depth=0):
    name, operator = draw.choice([*VARIABLES, "UNSET"]), draw.choice(OPERATORS)
    if not operator or operator[0] in "^,":
        return f"${{{draw.choice(['', '', '#']) * (not operator)}{name}{operator}}}"
    word = expression(draw, depth + 1) if depth < 2 and draw.random() < 0.2 else draw.choice(WORDS)
    # Without a second slash, Flux would look for one in the lines below.
    return f"${{{name}{operator}{word}{'/z' * (operator[0] == '/' and draw.random() < 0.6)}}}"


def ours(text):
    try:
        return envsubst(text, lambda name, _: VARIABLES.get(name, ""))
    except InputError:
        return None


def theirs(text):
    command = [program("flux"), "envsubst"]
    done = subprocess.run(command, input=text, env=VARIABLES, capture_output=True, text=True)
    return None if done.returncode else done.stdout


def test_expressions_give_what_flux_gives():
    draw = random.Random(1)
    texts = [f"{draw.choice(AROUND)}{expression(draw)}".replace("\n", "") for _ in range(3000)]
    # Half a character is no text, so Flux's own output could not be read.
    texts = [text for text in texts if "U8:" not in text]
    valid = [text for text in texts if ours(text) is not None]
    assert len(valid) > 2000
    printed = theirs("".join(f"{text}\n" for text in valid)).splitlines()
    assert [(t, line) for t, line in zip(valid, printed, strict=True) if ours(t) != line] == []
    refused = [text for text in texts if ours(text) is None][:8]
    for text in (*refused, "${a.b}", "${a[0]}", "${@}", "${U-x}", "${A"):
        assert (text, ours(text), theirs(f"{text}\n")) == (text, None, None)


def random_text(draw):
    while ours(text := f"{draw.choice(AROUND)}{expression(draw)}") is None or "U8:" in text:
        pass
    return text


def random_object(draw, name):
    head = {"metadata": {"name": name, "labels": {"team": "own"}}}
    if draw.random() < 0.15:
        head["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    if draw.random() < 0.5:
        spec = {"text": random_text(draw), "items": [random_text(draw)], "${N}x": "${B}"}
        return {"apiVersion": "example.com/v1", "kind": "Thing", **head, "spec": spec}
    container = {"name": "main", "image": f"{draw.choice(['web', 'db'])}:1"}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": "${N:=1}", "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", **head, "spec": spec}


def scale(replicas):
    operation = {"op": "add", "path": "/spec/minReadySeconds", "value": replicas}
    return {"patch": json.dumps([operation]), "target": {"kind": "Deployment"}}


def some(draw, fields):
    return {name: value for name, value in fields.items() if draw.random() < 0.5}


def random_tree(draw):
    names = ["a.yaml", "b.yml", "c.json", "sub/d.yaml", "sub/deep/e.yaml", ".hidden/f.yaml"]
    files = {f"app/{n}": json.dumps(random_object(draw, f"o{i}")) for i, n in enumerate(names)}
    files["shared.yaml"] = json.dumps(random_object(draw, "shared"))
    component = {"kind": "Component", "patches": [scale(1)], "commonAnnotations": {"by": "${A}"}}
    files["component/kustomization.yaml"] = json.dumps(component)
    own = {
        "namespace": "own",
        "namePrefix": "own-",
        "patches": [scale(2)],
        "images": [{"name": "web", "newName": "own/web", "newTag": "2"}],
        "configMapGenerator": [{"name": "made", "literals": ["host=${A}"]}],
    }
    if draw.random() < 0.5:
        files["app/sub/kustomization.yaml"] = json.dumps({"resources": ["d.yaml"]})
    if draw.random() < 0.5:
        listed = draw.choice([["a.yaml", "c.json", "../shared.yaml"], ["b.yml"], []])
        files["app/kustomization.yaml"] = json.dumps({"resources": listed} | some(draw, own))
    elif draw.random() < 0.7:
        rules = [
            "*.yml",
            "deep/",
            "/a.yaml",
            "**/e.yaml",
            ".*/",
            "!b.y[a-m]l",
            "sub/deep/*",
            "!e.*",
        ]
        files["app/.sourceignore"] = "\n".join(draw.sample(rules, 3))
    spec = {
        "targetNamespace": "shop",
        "namePrefix": "flux-",
        "nameSuffix": "-v2",
        "patches": [scale(3)],
        "images": [{"name": draw.choice(["web", "db"]), "newTag": "3"}],
        "components": ["../component"],
        "commonMetadata": {"labels": {"team": "common"}, "annotations": {"note": "${A}"}},
    }
    spec = some(draw, spec) | (
        {"postBuild": {"substitute": VARIABLES}} if draw.random() < 0.8 else {}
    )
    return files | {"pointer.yaml": flux_kustomization("apps", "./app", **spec)}


def without_owner_labels(body):
    labels = body["metadata"].pop("labels", {})
    kept = {k: v for k, v in labels.items() if not k.startswith("kustomize.toolkit.fluxcd.io/")}
    body["metadata"] |= {"labels": kept} if kept else {}
    return body


@pytest.mark.parametrize("seed", range(40))
def test_a_kustomization_gives_what_flux_builds(seed, tmp_path):
    write(tmp_path, random_tree(random.Random(seed)))
    command = [program("flux"), "build", "kustomization", "apps", "--dry-run", "--path", "app"]
    command += ["--kustomization-file", "pointer.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    desired, _ = build_sides([open_path(tmp_path / "pointer.yaml")], None, BuildOptions())
    errors = [found.message for found in desired.diagnostics if found.severity == "error"]
    assert bool(errors) == bool(done.returncode), (errors, done.stderr)
    expected = [without_owner_labels(d.value) for d in parse_documents(done.stdout)]
    built = {one.address: one.body for one in desired.resources if one.applier}
    assert built == {Address.of(body): body for body in expected}
