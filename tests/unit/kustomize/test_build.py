import random
from contextlib import suppress
from posixpath import dirname

import pytest
import yaml

from diffs.kustomize.builtins.selectors import LabelSelector
from diffs.kustomize.layer import Layer
from diffs.kustomize.roots import find_roots
from diffs.load.trees import DiskTree, MemoryTree
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits
from diffs.model.paths import leaves
from tests.support.overlays import RandomTree, as_bytes, build, built, ours, write_tree

APP = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {tier: front}
spec:
  paused: true
  template:
    spec:
      containers:
      - name: main
        image: nginx:1
        env:
        - name: A
          value: a
        - name: B
          value: b
"""
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  paused: null
  template:
    spec:
      containers:
      - name: side
      - name: main
        env:
        - name: B
          value: patched
"""
KUSTOMIZATION = """\
resources: [app.yaml]
images:
- name: nginx
  newTag: "2"
patches:
- path: patch.yaml
- target: {kind: Deployment}
  patch: |-
    - op: add
      path: /spec/template/spec/containers/1/env/0
      value: {name: FIRST, value: x}
"""
FILES = {"kustomization.yaml": KUSTOMIZATION, "app.yaml": APP, "patch.yaml": PATCH}
MAIN = ("spec", "template", "spec", "containers", 1)


def with_app(kustomization):
    return {"kustomization.yaml": f"resources: [app.yaml]\n{kustomization}", "app.yaml": APP}


def failure(files, **options):
    with pytest.raises(InputError) as caught:
        built(files, **options)
    return caught.value


@pytest.mark.parametrize(
    ("path", "file", "line"),
    [
        ((*MAIN, "image"), "kustomization.yaml", 4),
        ((*MAIN, "env", 0, "value"), "kustomization.yaml", 11),
        ((*MAIN, "env", 1, "value"), "patch.yaml", 14),
        ((*MAIN, "env", 2, "value"), "app.yaml", 15),
        (("spec", "paused"), "patch.yaml", 6),
    ],
)
def test_a_field_names_its_line_after_lists_are_reordered(path, file, line):
    cause = built(FILES).resources[0].explain(path)[0]
    assert (cause.file, cause.line) == (file, line)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bases: [https://user:hunter2@example.com/repo]", "remote bases"),
        ("components: [git@example.com:team/repo]", "remote bases"),
        ("transformers: ['{apiVersion: a/v1, kind: Sops, metadata: {name: x}}']", "Sops"),
    ],
)
def test_what_needs_a_program_is_refused_with_the_way_out(text, words):
    error = failure(with_app(text))
    assert (error.file, error.line) == ("kustomization.yaml", 2)
    assert words in error.cause
    assert ("--fetch" if "remote" in error.cause else "render first") in error.cause
    assert "hunter2" not in error.cause


@pytest.mark.parametrize(
    "source", ["literals: [hunter2]", "literals: [=hunter2]", "envs: [env]", "envs: [K=hunter2]"]
)
@pytest.mark.parametrize("env", [b"K=hunter2\xff", b"hunter2\nhunter2\n"])
def test_errors_do_not_quote_secret_values(source, env):
    error = failure(with_app(f"secretGenerator:\n- name: s\n  {source}") | {"env": env})
    assert error.cause.startswith("secretGenerator[0]")
    assert "hunter2" not in str(error)


def test_a_link_cannot_lead_a_file_out_of_the_folder(tmp_path):
    write_tree(tmp_path, {"top/kustomization.yaml": "resources: [app.yaml]", "app.yaml": APP})
    (tmp_path / "top/app.yaml").symlink_to(tmp_path / "app.yaml")
    with pytest.raises(InputError, match="outside the kustomization's folder"):
        build(DiskTree(), str(tmp_path / "top"))


def test_a_base_cannot_leave_the_upload():
    assert "outside the upload" in failure({"kustomization.yaml": "resources: [../x]"}).cause


@pytest.mark.parametrize("leaf", ["resources: []", "resources: [app.yaml]"])
def test_a_tower_of_diamonds_is_stopped_before_it_is_built(leaf, monkeypatch):
    files = {"0/kustomization.yaml": leaf, "0/app.yaml": APP}
    for level in range(1, 30):
        files[f"{level}/kustomization.yaml"] = f"resources: [../a{level}, ../b{level}]"
        for side in "ab":
            text = f"resources: [../{level - 1}]\nnamePrefix: {side}"
            files[f"{side}{level}/kustomization.yaml"] = text
    entered, run = [], Layer.run
    monkeypatch.setattr(Layer, "run", lambda *given: entered.append(1) or run(*given))
    assert isinstance(failure(files, folder="/29"), LimitError)
    assert len(entered) < 20


def test_a_value_that_keeps_doubling_is_stopped():
    operations = [{"op": "copy", "from": "/spec", "path": f"/spec/{n}"} for n in range(60)]
    patches = {"patches": [{"target": {}, "patch": yaml.safe_dump(operations)}]}
    error = failure(with_app(yaml.safe_dump(patches)), limits=Limits(max_objects=100))
    assert isinstance(error, LimitError)


def test_a_patch_that_matches_nothing_is_reported():
    text = "patches:\n- target: {name: '(w+)+x'}\n  patch: '- {op: remove, path: /spec}'"
    (found,) = built(with_app(text)).diagnostics
    assert (found.code, found.line) == ("no-effect", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_build_the_same(encoding):
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in FILES.items()}
    assert ours(saved, "") == ours(FILES, "") != "fails"


def test_roots_are_the_kustomizations_that_nothing_uses():
    files = {
        "base/kustomization.yaml": "resources: []",
        "part/kustomization.yaml": "kind: Component",
        "dev/kustomization.yml": "bases: [../base]",
        "prod/Kustomization": "resources: [",
    }
    assert find_roots(
        MemoryTree(as_bytes(files)), sorted({f"/{dirname(name)}" for name in files})
    ) == ["/dev", "/prod"]


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("a=1,b==x", True),
        ("a in (2, 1), c notin (1), !c, b", True),
        ("c!=1", True),
        ("a>0,a<2", True),
        ("b>0", False),
        ("c=", False),
        ("a!=1", False),
    ],
)
def test_label_selectors(selector, matches):
    assert LabelSelector(selector).matches({"a": "1", "b": "x"}) is matches


def test_random_selectors_and_paths_build_or_fail_cleanly():
    rng = random.Random(1)
    words = [*"[]=*.,!()-0/\\ ", "spec", "metadata", "name", "tier", " in ", "[name=main]", "kind"]
    outcomes = set()
    for _ in range(500):
        selector, path, source = (
            "".join(rng.choices(words, k=rng.randint(0, 4))) for _ in range(3)
        )
        target = {
            "select": {rng.choice(["name", "labelSelector", "group"]): rng.choice([selector, ""])},
            "fieldPaths": [rng.choice(["", "spec.template.spec.containers.", "kind."]) + path],
            "options": {"create": rng.random() < 0.5},
        }
        entry = {"source": {"fieldPath": rng.choice([source, "", "spec"])}, "targets": [target]}
        outcomes.add(ours(with_app(yaml.safe_dump({"replacements": [entry]})), "") == "fails")
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(8))
def test_any_type_anywhere_builds_or_fails_cleanly(seed):
    rng = random.Random(seed)
    files = RandomTree(rng).files
    for _ in range(15):
        name = rng.choice([*files, *["base/all.yaml"] * 4])
        documents = list(yaml.load_all(files[name], yaml.CSafeLoader))
        path = rng.choice([path for path, _ in leaves(documents)])
        *above, last = path[: rng.randint(1, len(path))]
        parent = documents
        for step in above:
            parent = parent[step]
        parent[last] = rng.choice([None, [], {}, [None], [[1]], {"a": {}}, "", "x", 1, True])
        with suppress(InputError):
            changed = files | {name: yaml.dump_all(documents, Dumper=yaml.CSafeDumper)}
            for resource in built(changed, "/top").resources:
                assert resource.explain(("metadata", "name"))


def test_a_damaged_document_in_a_string_is_rewritten_or_fails_cleanly():
    rng = random.Random(5)
    target = {"select": {"name": "a"}, "fieldPaths": ["data.file.db.host"]}
    settings = {
        "configMapGenerator": [{"name": "a", "files": ["file"]}],
        "replacements": [{"sourceValue": "new", "targets": [target]}],
    }
    files = {"kustomization.yaml": yaml.safe_dump(settings)}
    whole = "---\na: &x {b: 1} # why\ndb:\n  <<: *x\n  host: old\nt: |\n  two\n"
    failures = 0
    for _ in range(600):
        at = rng.randrange(len(whole))
        text = whole[:at] + rng.choice("\t#:-1&*|\n ") + whole[at + rng.randrange(2) :]
        failures += ours(files | {"file": text}, "") == "fails"
    assert 0 < failures < 600


@pytest.mark.parametrize("pattern", ["(.*a[ab]{999})" * 20 + "c", r"\pL{300}"], ids=["slow", "big"])
def test_a_costly_regular_expression_is_stopped(pattern):
    image = "".join(random.Random(1).choices("ab", k=500_000))
    files = with_app(yaml.safe_dump({"images": [{"name": pattern, "newTag": "2"}]}))
    error = failure(files | {"app.yaml": APP.replace("nginx:1", image)})
    assert isinstance(error, LimitError) or "too large" in error.cause
