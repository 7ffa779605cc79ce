"""Which files a `sourceRef` leads to, and what an owner's fate means for its objects."""

import shutil

import pytest

from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_path
from diffs.model.limits import DEFAULT_LIMITS
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.remote.local import LocalSources
from tests.support.flux import OWN, URL, after, cluster, data_object, flux_object, said
from tests.support.repositories import (
    CLAIM,
    actions,
    flux_kustomization,
    intent_of,
    plan_edit,
    settings,
    write,
)

SETTINGS, UPLOADS = "ConfigMap/default/settings", "PersistentVolumeClaim/default/uploads"
GENERATED = {"kind": "ExternalArtifact", "name": "bundle"}
OTHER = {"kind": "GitRepository", "name": "other"}


def generator(*rules, name="bundle", sources=({"alias": "repo", **OWN},), **more):
    copy = [{"from": f"@{a}", "to": f"@artifact/{b}", **dict(*rest)} for a, b, *rest in rules]
    artifacts = [{"name": name, "copy": copy}]
    return flux_object("ArtifactGenerator", "g", sources=sources, artifacts=artifacts, **more)


def edit_of(files, name="src/web/a.yaml", **options):
    return plan_edit(*(files | {name: settings(a=value)} for value in "21"), **options)


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        (("repo/src/**", ""), "web"),
        (("repo/src/web/**", "out/"), "out"),
        (("repo/src/web", "out"), "out/web"),
        (("repo/src/*/*.yaml", "out/"), "out/src/web"),
        (("repo/src/web/a.yaml", "out/"), "out"),
        (("repo/src/web/a.yaml", "out/renamed.yaml"), "out"),
        (("repo/**", ""), "src/web"),
    ],
)
def test_a_copy_rule_moves_paths(rule, path):
    plan = edit_of(cluster(generator(rule), flux_kustomization("a", path, sourceRef=GENERATED)))
    assert (actions(plan), said(plan)) == ({SETTINGS: "update"}, {})
    assert next(c for c in plan.changes if c.is_notable).origin.file == "src/web/a.yaml"


@pytest.mark.parametrize("excluded", ["a.yaml", "web", "**/{a,b}.y*ml", "src/web/**", "web/*"])
def test_excluding_a_file_prunes_its_objects(excluded):
    def with_rule(**more):
        pointer = flux_kustomization("a", ".", sourceRef=GENERATED)
        files = {"src/web/a.yaml": settings(), "src/c.yaml": CLAIM}
        return cluster(generator(("repo/src/**", "", more)), pointer) | files

    found = actions(plan_edit(with_rule(exclude=[excluded]), with_rule()))
    assert (found[SETTINGS], found.get(UPLOADS)) == ("delete", None)


def test_merged_files_are_both_read():
    rules = ("repo/src/web/a.yaml", "a.yaml"), ("repo/b.txt", "a.yaml", {"strategy": "Merge"})
    files = cluster(generator(*rules), flux_kustomization("a", ".", sourceRef=GENERATED))
    plan = edit_of(files | {"b.txt": "data: {b: x}"})
    assert after(plan, "settings")["data"] == {"a": "2", "b": "x"}


def test_a_path_pattern_makes_an_artifact_of_each_folder():
    made = generator(("repo/src/{app}/**", ""), name="{app}-x", pathPattern="@repo/src/{app}")
    pointer = flux_kustomization("a", ".", sourceRef=GENERATED | {"name": "web-x"})
    assert actions(edit_of(cluster(made, pointer))) == {SETTINGS: "update"}


@pytest.mark.parametrize(("path", "is_known"), [("web", True), (".", False)])
def test_a_remote_part_of_an_artifact_blocks_only_what_reads_it(path, is_known):
    sources = [{"alias": "repo", **OWN}, {"alias": "far", **OTHER}]
    files = cluster(
        flux_object("GitRepository", "other", url="https://git.example.com/other"),
        generator(("repo/src/**", ""), ("far/**", "vendor/"), sources=sources),
        flux_kustomization("a", path, sourceRef=GENERATED),
    )
    plan = edit_of(files)
    assert (SETTINGS in actions(plan), "unknown-build" not in said(plan)) == (is_known, is_known)


def test_an_included_repository_appears_at_its_path(tmp_path):
    write(tmp_path, {"deploy/claim.yaml": CLAIM})
    url = "https://git.example.com/other"
    include = [{"repository": {"name": "other"}, "fromPath": "deploy", "toPath": "src/web/far"}]
    objects = flux_object("GitRepository", "other", url=url), flux_kustomization("a", "src/web")
    old, new = (
        cluster(*objects, include=i) | {"src/web/a.yaml": settings()} for i in ([], include)
    )
    plan = plan_edit(new, old, sources=(LocalSources([f"{url}={tmp_path}"], DEFAULT_LIMITS),))
    assert actions(plan)[UPLOADS] == "create"


@pytest.mark.parametrize(
    ("ref", "is_here"),
    [({"branch": "main"}, True), ({"branch": "release"}, False), ({"tag": "v1"}, False)],
)
def test_another_revision_of_this_repository_is_not_the_planned_files(ref, is_here):
    source = flux_object("GitRepository", "other", url=f"{URL}.git", ref=ref)
    files = cluster(source, flux_kustomization("a", "src", sourceRef=OTHER), ref={"branch": "main"})
    owners = [change.applied_by for change in edit_of(files).changes if change.is_notable]
    assert any(owners) == is_here


def test_moving_the_cluster_to_another_branch_is_unknown():
    old, new = (
        cluster(flux_kustomization("a", "src"), ref={"branch": name}) | {"src/a.yaml": settings()}
        for name in ("main", "next")
    )
    assert [found.code for found in plan_edit(new, old).diagnostics].count("unknown-revision") == 1


def test_a_suspended_source_holds_an_edit_back():
    plan = edit_of(cluster(flux_kustomization("a", "src"), suspend=True))
    assert (actions(plan), list(said(plan))) == ({}, ["suspended"])


def test_the_ignore_field_beats_the_files():
    files = {"src/.sourceignore": "!a.yaml", "src/a.yaml": settings(), "src/c.yaml": CLAIM}
    old, new = (cluster(flux_kustomization("a", "src"), ignore=i) | files for i in ("", "a.*"))
    assert actions(plan_edit(new, old))[SETTINGS] == "delete"


def test_one_rule_anywhere_turns_the_default_exclusions_off():
    old = cluster(flux_kustomization("a", "src")) | {
        "src/.drone.yml": settings(),
        "src/c.yaml": CLAIM,
    }
    new = old | {"docs/.sourceignore": "*.txt"}
    assert actions(plan_edit(new, old)) == {SETTINGS: "create"}
    assert intent_of(new) != intent_of(old)


@pytest.mark.parametrize(
    ("spec", "action"),
    [
        ({}, "delete"),
        ({"prune": False}, "forget"),
        ({"deletionPolicy": "Orphan"}, "forget"),
        ({"suspend": True}, "forget"),
        ({"prune": False, "deletionPolicy": "Delete"}, "delete"),
        ({"prune": False, "deletionPolicy": "WaitForTermination"}, "delete"),
    ],
)
def test_deleting_a_kustomization_goes_by_its_stored_spec_and_cascades(spec, action):
    files = {"mid/child.yaml": flux_kustomization("child", "src"), "src/c.yaml": CLAIM}
    plan = plan_edit(cluster(), cluster(flux_kustomization("a", "mid", **spec)) | files)
    found = {address.rpartition("/")[2]: one for address, one in actions(plan).items()}
    assert found.pop("uploads", "forget") == action
    assert found == {"a": "delete", "child": action}


def test_renaming_a_kustomization_that_orphans_is_safe():
    old, new = (
        cluster(flux_kustomization(name, "src", deletionPolicy="Orphan")) | {"src/c.yaml": CLAIM}
        for name in "ab"
    )
    assert UPLOADS not in actions(plan_edit(new, old))


@pytest.mark.parametrize(
    ("spec", "code"), [({"prune": False}, "late-protection"), ({"suspend": True}, "suspended")]
)
def test_protection_in_the_commit_that_removes_an_object_may_come_too_late(spec, code):
    old = cluster(flux_kustomization("a", "src")) | {"src/a.yaml": settings(), "src/c.yaml": CLAIM}
    new = cluster(flux_kustomization("a", "src", **spec)) | {"src/a.yaml": settings()}
    found = plan_edit(new, old).diagnostics
    assert [one.severity for one in found if one.code == code] == ["warning"]


def test_a_kubeconfig_sends_the_objects_to_a_scope_of_their_own():
    pointer = flux_kustomization("a", "src", kubeConfig={"secretRef": {"name": "edge"}})
    assert actions(edit_of(cluster(pointer))) == {f"flux-system/edge::{SETTINGS}": "update"}


def test_a_build_cannot_leave_its_source():
    rule = generator(("repo/src/web/**", ""))
    files = cluster(rule, flux_kustomization("a", "../..", sourceRef=GENERATED))
    plan = edit_of(
        files
        | {"src/web/kustomization.yaml": "resources: [a.yaml, ../c.yaml]", "src/c.yaml": CLAIM}
    )
    assert "../c.yaml is outside" in said(plan)["unknown-build"]


@pytest.mark.parametrize("name", ["cluster/draft.yaml", "cluster/a.json", "src/draft.yaml"])
def test_a_file_that_flux_skips_is_not_planned(name):
    files = cluster(flux_kustomization("a", "src")) | {
        ".sourceignore": "draft.*",
        "src/c.yaml": CLAIM,
    }
    plan = edit_of(files, name)
    assert (actions(plan), plan.unread) == ({}, (name,))


def test_an_archive_is_extracted_and_its_variables_count(tmp_path):
    write(tmp_path, {"in/a.yaml": settings(a="${A}")})
    shutil.make_archive(tmp_path / "app", "gztar", tmp_path / "in")
    rule = generator(("repo/**/*.tgz", "", {"strategy": "Extract"}))
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "v"}]}
    pointer = flux_kustomization("a", ".", sourceRef=GENERATED, postBuild=variables)
    for side in "12":
        write(tmp_path / side, cluster(rule, pointer, data_object("ConfigMap", "v", A=f"v{side}")))
        shutil.copy(tmp_path / "app.tar.gz", tmp_path / side / "app.tgz")
    sides = build_sides([open_path(tmp_path / "2")], [open_path(tmp_path / "1")], BuildOptions())
    assert after(make_plan(PlanInputs(*sides)), "settings")["data"] == {"a": "v2"}


def test_a_link_is_no_part_of_a_source(tmp_path):
    write(
        tmp_path,
        cluster(flux_kustomization("a", "src")) | {"src/c.yaml": CLAIM, "a.txt": settings()},
    )
    (tmp_path / "src/a.yaml").symlink_to("../a.txt")
    desired, _ = build_sides([open_path(tmp_path / "cluster")], None, BuildOptions())
    assert [one.name for one in desired.resources if one.group == ""] == ["uploads"]


def test_ignoring_a_file_of_the_entry_point_deletes_what_it_led_to():
    old = cluster(flux_kustomization("a", "src")) | {"src/c.yaml": CLAIM, "cluster/x.yaml": ""}
    new = old | {
        ".sourceignore": "objects.yaml\nx.yaml",
        "cluster/x.yaml": "kind: A\napiVersion: [",
    }
    assert actions(plan_edit(new, old))[UPLOADS] == "delete"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ignore_file_may_be_saved_on_windows(encoding, tmp_path):
    write(
        tmp_path,
        cluster(flux_kustomization("a", "src")) | {"src/a.yaml": settings(), "src/c.yaml": CLAIM},
    )
    (tmp_path / ".sourceignore").write_bytes("a.yaml\r\n# Drafts\r\n".encode(encoding))
    desired, _ = build_sides([open_path(tmp_path / "cluster")], None, BuildOptions())
    assert [one.name for one in desired.resources if one.group == ""] == ["uploads"]


def test_a_broken_generator_does_not_block_the_artifact_of_another():
    broken = flux_object("ArtifactGenerator", "broken", artifacts="none")
    pointer = flux_kustomization("a", "web", sourceRef=GENERATED)
    plan = edit_of(cluster(broken, generator(("repo/src/**", "")), pointer))
    assert (actions(plan), said(plan)) == ({SETTINGS: "update"}, {})


@pytest.mark.parametrize(
    ("kind", "is_followed"), [("OCIRepository", True), ("GitRepository", False)]
)
def test_an_artifact_may_be_a_subfolder_of_the_repository(kind, is_followed):
    apps = flux_kustomization("apps", "./apps", sourceRef=OWN | {"kind": kind}, namePrefix="a-")
    plan = edit_of({"kubernetes/cluster/apps.yaml": apps}, "kubernetes/apps/a.yaml")
    assert ("ConfigMap/default/a-settings" in actions(plan)) == is_followed


def test_the_bootstrap_folder_may_load_files_from_outside():
    files = cluster(flux_kustomization("apps", "./src")) | {
        "cluster/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml, ../../more.yaml]",
        "more.yaml": settings("controller", a="1"),
    }
    plan = edit_of(files)
    assert (actions(plan), said(plan)) == ({SETTINGS: "update"}, {})
    plan = plan_edit(files | {"more.yaml": settings("controller", a="2")}, files)
    assert actions(plan) == {"ConfigMap/default/controller": "update"}
