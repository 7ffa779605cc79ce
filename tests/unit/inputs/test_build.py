import json

import pytest

from diffs.inputs.builder import build
from diffs.inputs.roots.layout import RootChoiceError
from diffs.load.sources import open_path, open_upload
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits
from diffs.report.yaml_lines import to_yaml
from tests.support.objects import config_map
from tests.support.plans import plan_of


def built(files, **options):
    return build(open_upload((name, text.encode()) for name, text in files.items()), **options)


def manifest(name):
    return to_yaml(config_map(name))


def places(submission):
    return [(r.name, r.origin.file, r.origin.line) for r in submission.resources]


@pytest.mark.parametrize(
    ("write", "lines"), [(to_yaml, [3, 8]), (lambda value: json.dumps(value, indent=1), [5, 13])]
)
def test_the_items_of_a_list_know_their_lines(write, lines):
    listed = {"apiVersion": "v1", "kind": "List", "items": [config_map("a"), config_map("b")]}
    assert [line for *_, line in places(built({"list": write(listed)}))] == lines


def test_unrelated_files_are_skipped_with_a_note():
    unrelated = {
        "app/README.md": manifest("in-prose"),
        "app/Chart.yaml": "apiVersion: v2\nname: app\n",
        "app/kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
        "app/metadata.yaml": "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\n",
        "app/package.json": "{}",
    }
    submission = built({"app/a.YML": manifest("a"), "app/._a.yaml": "\0", **unrelated})
    assert places(submission) == [("a", "app/a.YML", 1)]
    assert {(d.severity, d.file) for d in submission.diagnostics} == {
        ("note", f) for f in unrelated
    }


def test_a_file_picked_by_hand_is_read_whatever_its_name():
    assert len(built({"a.txt": manifest("a"), "b": manifest("b")}).resources) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: Service\nmetadata: {name: a}", "b.yaml:1: the object has no apiVersion"),
        ("apiVersion: v1\nkind: Service\nmetdata: {name: a}", "b.yaml:1: .* no metadata.name"),
        ("apiVersion: v1\nkind: Service\nmetadata: {name: 12}", "b.yaml:1: .* quote it"),
        ("apiVersion: v1\nkind: Service\nmetadata:\n  name: a-{{ .x }}", "b.yaml:1: .*unrendered"),
        ("apiVersion: v1\nkind: [Service\n", "b.yaml:.: invalid YAML"),
        (manifest("b") + "---\nspec: {}", "b.yaml:7: the object has no apiVersion"),
    ],
)
def test_a_faulty_manifest_in_a_folder_is_never_skipped(text, cause):
    with pytest.raises(InputError, match=cause):
        built({"app/a.yaml": manifest("a"), "app/b.yaml": text})


def test_duplicate_keys_and_quoted_templates_are_named():
    text = manifest("a") + "data:\n  image: '{{ .Values.image }}'\n"
    found = [(d.code, d.line) for d in built({"a.yaml": text}).diagnostics]
    assert found == [("duplicate-key", 6), ("unrendered-template", 7)]


def test_duplicate_objects_are_named_with_both_places():
    explicit = config_map(a="2") | {"metadata": {"name": "settings", "namespace": "default"}}
    with pytest.raises(InputError, match=r"desired.yaml:8: duplicate object .* at desired.yaml:1"):
        plan_of(f"{to_yaml(config_map(a='1'))}---\n{to_yaml(explicit)}")
    assert [d.code for d in plan_of([config_map()] * 2).diagnostics] == ["duplicate-object"]


def test_too_many_objects_are_refused():
    with pytest.raises(LimitError, match="TOPOPLAN_MAX_OBJECTS"):
        built({"a.json": json.dumps([config_map()] * 3)}, limits=Limits(max_objects=2))


OVERLAYS = {
    "repo/base/kustomization.yaml": "resources: [a.yaml]",
    "repo/base/a.yaml": manifest("a"),
    "repo/dev/kustomization.yaml": "resources: [../base]\nnamePrefix: dev-",
    "repo/prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-",
}


def test_several_overlays_need_a_choice():
    with pytest.raises(RootChoiceError) as raised:
        built(OVERLAYS)
    assert raised.value.roots == ["repo/dev", "repo/prod"]
    with pytest.raises(RootChoiceError, match="no folder 'repo/test'"):
        built(OVERLAYS, root="repo/test")


@pytest.mark.parametrize("root", ["repo/prod", "prod/", "other-revision/prod"])
def test_the_chosen_overlay_is_built(root):
    assert [resource.name for resource in built(OVERLAYS, root=root).resources] == ["prod-a"]


def test_a_lone_overlay_is_built_with_the_manifests_beside_it():
    files = {name: text for name, text in OVERLAYS.items() if "dev" not in name}
    submission = built(files | {"repo/b.yaml": manifest("b")})
    assert [resource.name for resource in submission.resources] == ["prod-a", "b"]


PLAN = json.dumps({"format_version": "1.2", "resource_changes": []})


def overlay(folder):
    return {
        f"{folder}/kustomization.yaml": "resources: [a.yaml]",
        f"{folder}/a.yaml": manifest("a"),
    }


@pytest.mark.parametrize("root", [None, "app"])
@pytest.mark.parametrize("file", ["app/plan.json", "app/infra/plan.json", "infra/plan.json"])
def test_a_terraform_plan_beside_a_kustomization_is_taken_once(file, root):
    assert [p.file for p in built(overlay("app") | {file: PLAN}, root=root).terraform] == [file]


def test_a_chosen_root_keeps_the_plans_of_no_other_overlay_and_reads_nothing_unrelated():
    files = overlay("dev") | overlay("prod") | {"prod/keys.json": "{}"}
    files |= dict.fromkeys(["dev/plan.json", "prod/plan.json", "infra/plan.json"], PLAN)
    upload = open_upload((name, text.encode()) for name, text in files.items())
    assert [plan.file for plan in build(upload, "prod").terraform] == [
        "prod/plan.json",
        "infra/plan.json",
    ]
    assert "/prod/keys.json" not in upload[0].tree.files_read


def test_a_plan_that_is_named_and_lies_in_a_named_folder_is_taken_once(tmp_path):
    (tmp_path / "plan.json").write_text(PLAN)
    assert len(build(map(open_path, [tmp_path, tmp_path / "plan.json"])).terraform) == 1
