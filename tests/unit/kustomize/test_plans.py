import subprocess

import pytest

from diffs.inputs.builder import build
from diffs.load.git.revision import Revision
from diffs.load.sources import open_path
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.report.document import dump
from tests.support.overlays import built, write_tree
from tests.support.plans import plan_of

APP = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: main
        image: nginx
        envFrom: [{configMapRef: {name: app}}, {secretRef: {name: app}}]
"""


def tree(level="info", password="first-secret", more=""):
    return {
        "base/kustomization.yaml": "resources: [app.yaml]",
        "base/app.yaml": APP,
        "top/kustomization.yaml": (
            "resources: [../base]\n"
            f"configMapGenerator: [{{name: app, literals: [LEVEL={level}, SAME=1{more}]}}]\n"
            f"secretGenerator: [{{name: app, literals: [KEY={password}]}}]\n"
        ),
    }


def bodies(files):
    return [resource.body for resource in built(files, "/top").resources]


def name_of(files, kind):
    return next(body["metadata"]["name"] for body in bodies(files) if body["kind"] == kind)


def changes(plan):
    return {change.kind: change for change in plan.changes}


@pytest.mark.parametrize("baseline", ["base", "current"])
def test_a_changed_hash_is_one_replacement(baseline, tmp_path):
    plan = plan_of(write_tree(tmp_path, tree("warn")) / "top", **{baseline: bodies(tree())})
    assert sorted(change.action for change in plan.changes) == ["replace", "unchanged", "update"]
    change = changes(plan)["ConfigMap"]
    assert {field.path for field in change.fields} == {("data", "LEVEL"), ("metadata", "name")}
    assert change.details == {
        "previous_name": name_of(tree(), "ConfigMap"),
        "previous_kept": baseline == "current",
        "restarts": ["Deployment.apps/default/web"],
    }


def test_of_several_generations_the_one_in_use_is_replaced(tmp_path):
    stale = [body for level in "abc" for body in bodies(tree(level)) if body["kind"] == "ConfigMap"]
    plan = plan_of(write_tree(tmp_path, tree("warn")) / "top", current=[*stale, *bodies(tree())])
    assert changes(plan)["ConfigMap"].details["previous_name"] == name_of(tree(), "ConfigMap")


@pytest.mark.parametrize("kinds", [("Secret", "Deployment"), ("Deployment",), ("Secret",)])
def test_a_secrets_hash_is_nowhere_in_the_plan(kinds, tmp_path):
    old, new = tree(), tree(password="second-secret")
    stored = [body for body in bodies(old) if body["kind"] in kinds]
    text = dump(plan_of(write_tree(tmp_path, new) / "top", current=stored)).decode()
    assert name_of(old, "Secret")[-10:] not in text
    assert name_of(new, "Secret")[-10:] not in text
    assert "app-(hash)" in text
    assert "app-(old hash)" in text
    assert name_of(new, "ConfigMap") in text


def test_the_hash_of_a_config_map_that_holds_a_password_is_hidden(tmp_path):
    plan = plan_of(write_tree(tmp_path, tree(more=", DB_PASSWORD=guessable")) / "top")
    assert changes(plan)["ConfigMap"].name.startswith("app-(hash")


def test_what_the_server_would_refuse_is_built_then_rejected(tmp_path):
    plan = plan_of(write_tree(tmp_path, tree(more=", bad key=1")) / "top", strategy="two-way")
    change = changes(plan)["ConfigMap"]
    assert change.action == "rejected"
    assert "bad key" in change.error
    assert "kustomization.yaml:2" in change.error


def test_a_git_revision_is_built_with_its_own_bases(tmp_path):
    write_tree(tmp_path, tree())
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *arguments], check=True)
    (tmp_path / "base/app.yaml").write_text(APP.replace("nginx", "caddy"))
    base = build([Revision("HEAD").open(str(tmp_path / "top"))])
    plan = make_plan(PlanInputs(build([open_path(tmp_path / "top")]), base))
    (field,) = changes(plan)["Deployment"].fields
    assert (field.before, field.after) == ("nginx", "caddy")


@pytest.mark.parametrize("baseline", ["base", "current"])
def test_a_changed_hash_in_prebuilt_manifests_is_one_replacement(baseline):
    plan = plan_of(bodies(tree("warn", "other-secret")), **{baseline: bodies(tree())})
    assert sorted(change.action for change in plan.changes) == ["replace", "replace", "update"]
    assert changes(plan)["ConfigMap"].details["previous_kept"] == (baseline == "current")
    assert name_of(tree(), "Secret") not in dump(plan).decode()


def test_another_suffix_is_paired_only_if_every_reference_switches():
    def side(name, *readers):
        apps = (
            APP.replace("{name: web}", f"{{name: web{number}}}").replace(
                "name: app}", f"name: {reads}}}", 1
            )
            for number, reads in enumerate(readers)
        )
        return "---\n".join(
            [f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n", *apps]
        )

    def actions(*readers):
        plan = plan_of(side("app-v2", *readers), base=side("app-v1", "app-v1", "app-v1"))
        return sorted(change.action for change in plan.changes if change.kind == "ConfigMap")

    assert actions("app-v2", "app-v2") == ["replace"]
    assert actions("app-v2", "app-v1") == actions("other", "other") == ["create", "delete"]


@pytest.mark.parametrize(
    ("values", "warnings"), [([1], 0), ([2], 1), ([0, 1], 1), ([1, 1], 2), ([], 0)]
)
def test_a_patch_that_matches_nothing_is_reported_only_if_it_was_edited(tmp_path, values, warnings):
    def side(name, numbers):
        entry = "{target: {kind: CronJob}, patch: '- {op: add, path: /a, value: N}'}"
        patches = [entry.replace("N", str(number)) for number in numbers]
        text = f"resources: [app.yaml]\npatches: [{', '.join(patches)}]"
        return write_tree(tmp_path / name, {"kustomization.yaml": text, "app.yaml": APP})

    plan = plan_of(side("new", values), base=side("old", [1]))
    assert [found.code for found in plan.diagnostics] == ["no-effect"] * warnings
    assert b'"entry"' not in dump(plan)
