"""Every root that an edit reaches is planned, each in a world of its own."""

import random

import pytest

from diffs.api import build, build_sides, plan_to_json
from diffs.inputs.roots.layout import RootChoiceError
from diffs.kustomize.renderer import Kustomize
from diffs.model.baseline import Store
from diffs.model.errors import InputError
from diffs.planning.digests import intent_digest
from diffs.planning.planner import Planner
from diffs.planning.request import PlanInputs
from tests.support.repositories import (
    CLAIM,
    actions,
    codes,
    intent_of,
    plan_edit,
    settings,
    upload,
    without,
)

REPOSITORY = {
    "base/kustomization.yaml": "resources: [settings.yaml, claim.yaml]",
    "base/settings.yaml": settings(level="info"),
    "base/claim.yaml": CLAIM,
    "prod/kustomization.yaml": "resources: [../base]",
    "staging/kustomization.yaml": "resources: [../base, debug.yaml]",
    "staging/debug.yaml": settings("debug", on="yes"),
}
SHARED_EDIT = REPOSITORY | {"base/settings.yaml": settings(level="warn")}
STAGING_EDIT = REPOSITORY | {"staging/debug.yaml": settings("debug", on="no")}


def states(plan):
    return {scope.name: scope.state for scope in plan.scopes}


@pytest.fixture
def built(monkeypatch):
    folders, render = [], Kustomize.render

    def noting(self, request, builds):
        folders.append(request.source.path)
        return render(self, request, builds)

    monkeypatch.setattr(Kustomize, "render", noting)
    return folders


def test_one_object_in_two_roots_is_two_changes():
    plan = plan_edit(SHARED_EDIT, REPOSITORY)
    assert [(c.scope, c.address, c.action) for c in plan.changes if c.is_notable] == [
        ("prod", "prod::ConfigMap/default/settings", "update"),
        ("staging", "staging::ConfigMap/default/settings", "update"),
    ]
    assert (codes(plan), plan.unread) == ([], ())


def test_only_the_roots_that_the_edit_reaches_are_built(built):
    plan = plan_edit(STAGING_EDIT, REPOSITORY)
    assert built == ["/staging", "/staging"]
    assert states(plan) == {"prod": "untouched", "staging": "compared"}


def test_no_edit_is_no_change_and_no_build(built):
    plan = plan_edit(REPOSITORY, REPOSITORY)
    assert (plan.has_changes, plan.headline, built) == (False, "No changes", [])


def test_a_root_that_appears_is_created_and_one_that_vanishes_is_deleted():
    fewer = without(REPOSITORY, "prod/")
    objects = ["prod::ConfigMap/default/settings", "prod::PersistentVolumeClaim/default/uploads"]
    for new, old, action in ((REPOSITORY, fewer, "create"), (fewer, REPOSITORY, "delete")):
        plan = plan_edit(new, old)
        assert actions(plan) == dict.fromkeys(objects, action)
        assert states(plan)["prod"] == f"{action}d"


@pytest.mark.parametrize("roots", [("prod",), ("prod", "staging")])
def test_a_chosen_root_may_vanish(roots):
    plan = plan_edit(without(REPOSITORY, "prod/"), REPOSITORY, roots=roots)
    assert sorted(actions(plan).values()) == ["delete", "delete"]


def test_a_base_that_loses_its_last_overlay_is_not_created():
    other = {"other/kustomization.yaml": "resources: []"}
    plan = plan_edit(without(REPOSITORY, "prod/", "staging/") | other, REPOSITORY | other)
    assert set(actions(plan).values()) == {"delete"}


@pytest.mark.parametrize(
    ("broken", "code", "side"),
    [("new", "build-failed", "the new version"), ("old", "unknown-build", "the old version")],
)
def test_a_root_that_fails_blocks_only_itself_and_deletes_nothing(broken, code, side):
    sides = {"new": SHARED_EDIT, "old": REPOSITORY}
    sides[broken] = sides[broken] | {
        "prod/kustomization.yaml": "resources:\n- ../base\n- gone.yaml"
    }
    plan = plan_edit(sides["new"], sides["old"])
    assert actions(plan) == {"staging::ConfigMap/default/settings": "update"}
    (error,) = plan.diagnostics
    assert (error.code, error.file, error.line) == (code, "prod/kustomization.yaml", 3)
    assert side in error.message
    assert (states(plan)["prod"], plan.blocked) == ("failed", True)


def test_a_broken_root_that_the_edit_does_not_reach_cannot_block():
    broken = {"old/kustomization.yaml": "resources: [gone.yaml]", "x/kustomization.yaml": ": ["}
    plan = plan_edit(STAGING_EDIT | broken, REPOSITORY | broken)
    assert (len(actions(plan)), codes(plan)) == (1, [])


def test_a_remote_base_is_unknown_only_if_reached():
    remote = {"ext/kustomization.yaml": "resources: ['https://git.example/a', ../base]"}
    assert codes(plan_edit(STAGING_EDIT | remote, REPOSITORY | remote)) == []
    assert codes(plan_edit(SHARED_EDIT | remote, REPOSITORY | remote)) == [
        ("error", "unknown-build")
    ]


def test_what_is_not_a_manifest_stops_nothing():
    litter = {
        ".github/workflows/ci.yaml": "on: push\nkind: {{ x",
        ".backup/settings.yaml": "apiVersion: v1\nkind: {{ broken",
        "chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0",
        "chart/templates/a.yaml": "apiVersion: v1\nkind: Service\n{{- if .Values.a }}",
        "tests/template.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ x }}'}",
        "renovate.json": "{// a comment\n}",
    }
    plan = plan_edit(STAGING_EDIT | litter, REPOSITORY | litter)
    assert (len(actions(plan)), codes(plan)) == (1, [])


def test_manifests_that_are_all_in_a_hidden_folder_are_planned():
    plan = plan_edit({".k8s/a.yaml": settings(), ".github/ci.yaml": "on: push", "main.go": ""})
    assert actions(plan) == {"ConfigMap/default/settings": "create"}


def test_plain_manifests_beside_the_roots_are_a_scope_in_which_files_can_move():
    old = REPOSITORY | {"extra/a/one.yaml": CLAIM, "extra/b/two.yaml": settings(a="1")}
    new = REPOSITORY | {"extra/b/one.yaml": CLAIM, "extra/b/two.yaml": settings(a="2")}
    assert actions(plan_edit(new, old)) == {"extra::ConfigMap/default/settings": "update"}


def test_plain_folders_that_hold_the_same_object_are_separate_scopes():
    old = {f"envs/{name}/a.yaml": settings(env=name) for name in ("prod", "staging")}
    plan = plan_edit(old | {"envs/prod/a.yaml": settings(env="live")}, old)
    assert actions(plan) == {"envs/prod::ConfigMap/default/settings": "update"}


def test_two_copies_in_one_folder_are_still_an_error_that_names_the_side():
    files = {"app/a.yaml": settings(a="1"), "app/b.yaml": settings(a="2")}
    with pytest.raises(InputError, match=r"app/b.yaml:1: duplicate object .*the old version"):
        plan_edit(without(files, "app/b"), files)


def test_a_plain_folder_that_gains_a_kustomization_keeps_its_objects():
    old = REPOSITORY | {"app/claim.yaml": CLAIM, "top.yaml": settings("top")}
    assert (
        actions(plan_edit(old | {"app/kustomization.yaml": "resources: [claim.yaml]"}, old)) == {}
    )


def test_a_broken_plain_file_implies_no_deletion():
    old = REPOSITORY | {"extra/a.yaml": CLAIM, "extra/b.yaml": settings(a="1")}
    new = without(old, "extra/a") | {
        "extra/moved.yaml": CLAIM + "  x: [",
        "extra/b.yaml": settings(),
    }
    plan = plan_edit(new, old)
    assert actions(plan) == {"extra::ConfigMap/default/settings": "update"}
    assert ("error", "build-failed") in codes(plan)


def test_one_scope_keeps_its_addresses_its_digest_and_its_errors():
    files = without(REPOSITORY, "staging/")
    assert "ConfigMap/default/settings" in actions(plan_edit(files))
    assert intent_of(files) == intent_digest(build(upload(files)), b"key")
    with pytest.raises(InputError, match=r"prod/kustomization.yaml:1: .* \(in the base, the old"):
        plan_edit(files, files | {"prod/kustomization.yaml": "resources: [../base, gone.yaml]"})


def test_chosen_roots_are_scopes():
    assert len(actions(plan_edit(SHARED_EDIT, REPOSITORY, roots=("prod", "staging")))) == 2


def test_archives_may_name_their_top_folders_differently():
    def zipped(top, files):
        from diffs.load.sources import open_upload

        return open_upload((f"{top}{name}", text.encode()) for name, text in files.items())

    for old_top in ("repo-1a2b/", ""):
        sides = build_sides(zipped("repo-3c4d/", STAGING_EDIT), zipped(old_top, REPOSITORY))
        planner = Planner(PlanInputs(*sides))
        plan = planner.finish([planner.run()])
        assert actions(plan) == {"staging::ConfigMap/default/debug": "update"}


def test_several_scopes_cannot_be_compared_with_one_cluster():
    many = {f"app-{n:02}/kustomization.yaml": "resources: []" for n in range(30)}
    with pytest.raises(RootChoiceError, match=r"one cluster or snapshot.*app-00.*app-29") as raised:
        plan_edit(many, stored=Store())
    assert len(raised.value.roots) == 30


def test_shards_of_several_scopes_join_to_the_same_plan():
    planner = Planner(PlanInputs(*build_sides(upload(SHARED_EDIT), upload(REPOSITORY))))
    shards = [planner.run(number, 3) for number in (2, 0, 1)]
    assert plan_to_json(planner.finish(shards)) == plan_to_json(planner.finish([planner.run()]))


@pytest.mark.parametrize("seed", range(20))
def test_the_whole_plan_agrees_with_a_plan_of_each_root(seed):
    chance = random.Random(seed)

    def repository():
        files = {}
        for n in range(6):
            used = [
                f"../app-{m}" for m in range(n) if m % 3 == 0 and n % 3 and chance.random() < 0.9
            ]
            files[f"app-{n}/kustomization.yaml"] = f"resources: {['a.yaml', *used]}"
            files[f"app-{n}/a.yaml"] = settings(f"a{n}", v=str(chance.random() < 0.2))
        return files

    new, old = repository(), repository()
    whole = plan_edit(new, old)
    expected = {
        f"{scope.name}::{address}": action
        for scope in whole.scopes
        for address, action in actions(plan_edit(new, old, roots=(scope.name,))).items()
    }
    assert actions(whole) == expected
    assert whole.unread == ()


def test_the_edited_bases_of_a_root_with_a_remote_base_are_planned_alone():
    remote = {"prod/kustomization.yaml": "resources: ['https://git.example/a', ../base]"}
    plan = plan_edit(*(without(side | remote, "staging/") for side in (SHARED_EDIT, REPOSITORY)))
    assert actions(plan) == {"base::ConfigMap/default/settings": "update"}
    assert (states(plan), plan.has_unknowns) == ({"base": "compared", "prod": "failed"}, True)


def test_a_duplicate_blocks_only_its_scope_and_only_if_the_edit_brought_it():
    one = REPOSITORY | {"samples/a.yaml": settings(a="1")}
    two = one | {"samples/b.yaml": settings(a="2")}
    plan = plan_edit(two | STAGING_EDIT, one)
    assert (len(actions(plan)), codes(plan)) == (1, [("error", "build-failed")])
    assert states(plan)["samples"] == "failed"
    plan = plan_edit(two | {"samples/b.yaml": settings(a="3")}, two)
    assert (actions(plan), codes(plan)) == (
        {"samples/b.yaml::ConfigMap/default/settings": "update"},
        [],
    )
