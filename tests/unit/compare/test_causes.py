"""A changed field names the line that was edited, even if that line is gone."""

import pytest

from diffs.model.paths import describe
from diffs.report.document import plan_from_json, plan_to_json
from diffs.report.html import render_html
from diffs.report.markdown import render_markdown
from diffs.report.text import render_text
from tests.support.fleets import Fleet
from tests.support.overlays import write_tree
from tests.support.plans import plan_of

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostname: web
      containers:
      - name: main
        image: nginx:1
        args:
        - first
        - second
        - third
        env:
        - {name: A, value: a}
        - {name: B, value: b}
"""
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n"
POD = "  template:\n    spec:\n"
MAIN = POD + "      containers:\n      - name: main\n"
SCRIPT = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  run: |\n    a\n    b\n    c\n"
)


def causes(plan, folder=""):
    return [
        str(cause).replace(f"{folder}/", "") if folder else str(cause)
        for change in plan.changes
        for field in change.fields
        if field.path != ("metadata", "name")
        for cause in field.because
    ]


def overlay(folder, patch=None, web=WEB, below=None):
    def kustomization(resource, text):
        entry = "patches: [{path: patch.yaml, target: {kind: Deployment}}]" if text else ""
        return f"resources: [{resource}]\n{entry}"

    files = {
        "base/web.yaml": web,
        "base/kustomization.yaml": kustomization("web.yaml", below),
        "prod/kustomization.yaml": kustomization("../base", patch),
    }
    for name, text in (("prod", patch), ("base", below)):
        if text:
            files[f"{name}/patch.yaml"] = text if text.startswith("-") else PATCH + text
    return write_tree(folder, files) / "prod"


def overlay_causes(tmp_path, old, new):
    plan = plan_of(overlay(tmp_path / "new", **new), base=overlay(tmp_path / "old", **old))
    return causes(plan, tmp_path)


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("      hostname: web\n", 10),
        ("  replicas: 2\n", 5),
        ("        - second\n", 16),
        ("        - {name: A, value: a}\n", 19),
    ],
)
def test_a_removed_line_is_named_in_the_old_version(line, number):
    plan = plan_of(WEB.replace(line, ""), base=WEB)
    assert causes(plan) == [f"base.yaml:{number} in the old version"]


@pytest.mark.parametrize(
    ("patch", "line"),
    [
        (POD + "      priorityClassName: high\n", 7),
        ("  replicas: 5\n", 5),
        (MAIN + "        env:\n        - {name: C, value: c}\n", 10),
        (POD + "      hostname: null\n", 7),
        (MAIN + "        env:\n        - {name: A, $patch: delete}\n", 10),
        ("- {op: remove, path: /spec/template/spec/containers/0/args/1}\n", 1),
    ],
)
def test_a_patch_is_named_when_it_comes_and_when_it_goes(tmp_path, patch, line):
    came = overlay_causes(tmp_path / "came", {}, {"patch": patch})
    assert came == [f"patch patch.yaml (new/prod/patch.yaml:{line})"]
    went = overlay_causes(tmp_path / "went", {"patch": patch}, {})
    assert went[0] == f"patch patch.yaml (old/prod/patch.yaml:{line} in the old version)"


def test_a_patch_that_hid_another_is_named_first(tmp_path):
    lower = {"below": "  replicas: 3\n"}
    assert overlay_causes(tmp_path, lower | {"patch": "  replicas: 5\n"}, lower) == [
        "patch patch.yaml (old/prod/patch.yaml:5 in the old version)",
        "patch patch.yaml (new/base/patch.yaml:5)",
    ]


def test_an_edited_patch_is_named_once(tmp_path):
    found = overlay_causes(tmp_path, {"patch": "  replicas: 5\n"}, {"patch": "  replicas: 6\n"})
    assert found == ["patch patch.yaml (new/prod/patch.yaml:5)"]


def test_a_patch_that_removes_a_neighbour_is_not_blamed(tmp_path):
    kept = {"patch": MAIN + "        env:\n        - {name: A, $patch: delete}\n"}
    edited = {"web": WEB.replace("        - {name: B, value: b}\n", "        - {name: C}\n")}
    assert overlay_causes(tmp_path, kept, kept | edited) == [
        "old/base/web.yaml:20 in the old version",
        "new/base/web.yaml:20",
    ]


def test_a_patch_that_replaces_a_list_is_named_for_the_lost_items(tmp_path):
    found = overlay_causes(tmp_path, {}, {"patch": MAIN + "        args: [first, second]\n"})
    assert found[0] == "patch patch.yaml (new/prod/patch.yaml:9)"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("    B\n", "desired.yaml:7"),
        ("    b\n    more\n", "desired.yaml:8"),
        ("", "base.yaml:7 in the old version"),
    ],
)
def test_an_edit_inside_a_block_names_its_own_line(edit, cause, newline):
    texts = (text.replace("\n", newline) for text in (SCRIPT.replace("    b\n", edit), SCRIPT))
    assert causes(plan_of(*texts)) == [cause]


def test_an_edit_inside_a_generators_file_names_its_own_line(tmp_path):
    def side(name, text):
        generator = "configMapGenerator: [{name: c, files: [app.conf]}]"
        return write_tree(tmp_path / name, {"kustomization.yaml": generator, "app.conf": text})

    plan = plan_of(side("new", "a\nb\nC\n"), base=side("old", "a\nb\nc\n"))
    assert causes(plan, tmp_path) == ["new/app.conf:3"]


@pytest.mark.parametrize(
    "remove",
    [
        lambda fleet: fleet.spec["patches"].pop(0),
        lambda fleet: fleet.topology()["variables"].pop(),
        lambda fleet: fleet.groups()[0].pop("failureDomain"),
        lambda fleet: fleet.bootstrap["spec"]["template"]["spec"].pop("verbosity"),
    ],
)
def test_what_a_cluster_loses_is_traced_to_the_old_version(remove):
    fleet = Fleet()
    fleet.define("zone", type="string")
    fleet.define("team", type="string")
    fleet.set(team="a", zone="b")
    fleet.patch("pods", '{name: max-pods, value: "50"}')
    fleet.patch(
        "zone", "{name: zone, value: {{ .zone }} }", enabledIf="{{ if .zone }}true{{ end }}"
    )
    fleet.groups()[0]["failureDomain"] = "east"
    fleet.bootstrap["spec"]["template"]["spec"]["verbosity"] = 3
    base = fleet.objects()
    remove(fleet)
    plan = plan_of(fleet.objects(), base=base)
    found = {c for rollout in plan.rollouts for reason in rollout.reasons for c in reason.because}
    assert {(cause.file, cause.old_version) for cause in found} == {("base.yaml", True)}


def test_every_format_marks_the_old_version():
    plan = plan_of(WEB.replace("      hostname: web\n", ""), base=WEB)
    document = plan_to_json(plan)
    (field,) = document["changes"][0]["fields"]
    assert field["because"][0]["old_version"] is True
    (read,) = plan_from_json(document).changes[0].fields
    assert (describe(read.path), read.because) == (field["path"], plan.changes[0].fields[0].because)
    for render in (render_text, render_markdown, render_html):
        assert "base.yaml:10 in the old version" in render(plan)
