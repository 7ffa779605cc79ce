"""`--base-ref` on checkouts as people have them."""

import json
import os
from pathlib import Path

import pytest

from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.load.git.revision import Revision
from diffs.load.sources import open_path
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from tests.support.argo_cd import URL, application
from tests.support.flux import flux_object, said
from tests.support.needs import program
from tests.support.repositories import CLAIM, commit, flux_kustomization, git, run, settings, write

APP = {
    "app/kustomization.yaml": "resources: [a.yaml]\n"
    "configMapGenerator: [{name: c, files: [c.conf]}]\n",
    "app/a.yaml": settings(a="1"),
    "app/c.conf": "one\ntwo\n",
}


def plan(folder, ref="HEAD", *more, path=".", **environment):
    done = run(folder, "plan", "-f", path, "--base-ref", ref, "-o", "json", *more, **environment)
    assert done.returncode != 2, done.stderr
    found = json.loads(done.stdout)
    found["status"] = done.returncode
    found["actions"] = {
        c["name"]: c["action"] for c in found["changes"] if c["action"] != "unchanged"
    }
    found["codes"] = [diagnostic["code"] for diagnostic in found["diagnostics"]]
    return found


def test_three_dots_leave_out_what_the_main_branch_gained(tmp_path):
    commit(tmp_path, {"a.yaml": settings(a="1")})
    git(tmp_path, "branch", "mine")
    commit(tmp_path, {"volume.yaml": CLAIM})
    git(tmp_path, "switch", "-q", "mine")
    commit(tmp_path, {"a.yaml": settings(a="2")})
    behind, merged = plan(tmp_path, "main"), plan(tmp_path, "main...")
    assert (behind["actions"]["uploads"], behind["codes"]) == ("delete", ["base-not-ancestor"])
    assert (merged["actions"], merged["codes"]) == ({"settings": "update"}, [])


def test_the_base_gets_the_line_endings_of_a_checkout(tmp_path):
    commit(tmp_path / "origin", APP | {".gitattributes": "* text eol=crlf\n"})
    git(tmp_path, "clone", "-q", "origin", "clone")
    clone = tmp_path / "clone"
    assert plan(clone)["status"] == 0
    write(clone, {"app/c.conf": "one\r\nthree\r\n"})
    (change,) = (c for c in plan(clone)["changes"] if c["action"] != "unchanged")
    assert change["before"]["data"] == {"c.conf": "one\r\ntwo\r\n"}


@pytest.mark.parametrize("rule_goes_too", [False, True])
def test_deleting_a_file_that_a_filter_keeps_is_a_deletion(tmp_path, rule_goes_too):
    commit(tmp_path)
    git(tmp_path, "config", "filter.keep.clean", "base64")
    git(tmp_path, "config", "filter.keep.smudge", "base64 -d")
    commit(
        tmp_path,
        {".gitattributes": "big.yaml filter=keep\n", "big.yaml": CLAIM, "a.yaml": settings()},
    )
    commit(tmp_path, {"big.yaml": None} | ({".gitattributes": None} if rule_goes_too else {}))
    assert plan(tmp_path, "HEAD~1")["actions"] == {"uploads": "delete"}


def test_an_lfs_pointer_is_not_taken_for_an_unrelated_file(tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    commit(tmp_path, {"big.yaml": pointer, "a.yaml": settings()})
    write(tmp_path, {"big.yaml": None})
    assert (
        "big.yaml: the file is kept by Git LFS"
        in run(tmp_path, "plan", "-f", ".", "--base-ref", "HEAD").stderr
    )


def test_a_missing_blob_matters_only_if_it_is_needed(tmp_path):
    commit(tmp_path, APP | {"notes.txt": "old"})
    blobs = {
        name: git(tmp_path, "rev-parse", f"HEAD:{name}").strip()
        for name in ("notes.txt", "app/a.yaml")
    }
    commit(tmp_path, {"notes.txt": "new", "app/a.yaml": settings(a="2")})

    def lose(name):
        (tmp_path / ".git/objects" / blobs[name][:2] / blobs[name][2:]).unlink()

    lose("notes.txt")
    found = plan(tmp_path, "HEAD~1")
    assert (found["actions"], found["unread"]) == ({"settings": "update"}, ["notes.txt"])
    lose("app/a.yaml")
    assert (
        "app/a.yaml: Git lacks the file's content"
        in run(tmp_path, "plan", "-f", ".", "--base-ref", "HEAD~1").stderr
    )


def test_a_partial_clone_fetches_the_edited_manifests_at_once_and_nothing_else(tmp_path):
    origin, clone, trace = tmp_path / "origin", tmp_path / "clone", tmp_path / "trace"
    for version in "12":
        manifests = {f"app-{n}/a.yaml": settings(f"a{n}", v=version) for n in range(5)}
        commit(origin, manifests | {"large.bin": version})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", origin.as_uri(), clone)
    assert len(plan(clone, "HEAD~1", GIT_TRACE=str(trace), GIT_NO_LAZY_FETCH="0")["actions"]) == 5
    assert trace.read_text().count("built-in: git fetch") == 1
    assert git(clone, "rev-list", "--objects", "--missing=print", "HEAD~1").count("?") == 1


def test_submodules_are_compared_or_named(tmp_path):
    library, origin = tmp_path / "library", tmp_path / "origin"
    commit(library, {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": settings("lib", v="1")})
    commit(origin, APP | {"user/kustomization.yaml": "resources: [../vendor]"})
    git(origin, "submodule", "add", "-q", library, "vendor")
    commit(origin)
    commit(origin / "vendor", {"a.yaml": settings("lib", v="2")})
    commit(origin)
    assert plan(origin, "HEAD~1")["actions"] == {"lib": "update"}

    git(tmp_path, "clone", "-q", "origin", "clone")
    assert plan(tmp_path / "clone", "HEAD~1")["status"] == 3
    unrelated = plan(tmp_path / "clone", "HEAD~1", "--root", "app")
    assert (unrelated["status"], unrelated["unread"]) == (0, ["vendor"])


def move_submodule(folder, path, *digits):
    """Commit each version of a submodule that is not checked out. No digit removes it."""
    for digit in digits:
        git(folder, "update-index", "--force-remove", path)
        if digit:
            git(folder, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{path}")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Move the submodule")


@pytest.mark.parametrize(
    ("files", "path", "status", "code"),
    [
        (APP, "docs/theme", 0, "unread-source"),
        ({"deploy/a.yaml": settings(a="1")}, "docs/theme", 0, "unread-source"),
        ({"deploy/a.yaml": settings(a="1")}, "deploy/shared", 3, "unknown-unread"),
        ({"a.yaml": settings(a="1")}, "shared", 3, "unknown-unread"),
    ],
)
def test_only_a_submodule_among_manifests_stops_a_plan(tmp_path, files, path, status, code):
    commit(tmp_path, files)
    move_submodule(tmp_path, path, "1", "2")
    found = plan(tmp_path, "HEAD~1")
    assert (found["status"], found["unread"]) == (status, [path])
    assert code in found["codes"]


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [("1", "2", ()), ("", "2", ()), ("1", "", ()), ("1", "2", ("--root", "argo"))],
)
def test_an_edited_submodule_that_is_not_checked_out_is_unknown(tmp_path, old, new, options):
    app = application("web", "web", source={"directory": {"recurse": True}})
    commit(tmp_path, {"argo/app.yaml": app, "web/a.yaml": settings(a="1")})
    move_submodule(tmp_path, "web/shared", old, new)
    found = plan(tmp_path, "HEAD~1", *options)
    assert (found["status"], found["unread"]) == (3, ["web/shared"])
    assert "unknown-unread" in found["codes"]


def test_an_edit_that_git_is_told_to_overlook_is_planned(tmp_path):
    commit(tmp_path, APP)
    git(tmp_path, "update-index", "--assume-unchanged", "app/a.yaml")
    write(tmp_path, {"app/a.yaml": settings(a="2")})
    assert plan(tmp_path)["actions"] == {"settings": "update"}


def test_ignored_files_and_a_sparse_checkout_are_no_edit(tmp_path):
    commit(tmp_path, APP | {".gitignore": "*.log\n", "far/claim.yaml": CLAIM})
    git(tmp_path, "sparse-checkout", "set", "app")
    write(tmp_path, {"build.log": "", "node_modules/x/a.yaml": CLAIM})
    found = plan(tmp_path)
    assert (found["status"], found["unread"]) == (0, [])


def test_a_subfolder_of_a_flux_repository_sees_the_edit_outside_it(tmp_path):
    apps = flux_kustomization("apps", "./apps")
    commit(
        tmp_path,
        {"clusters/prod/apps.yaml": apps, "apps/claim.yaml": CLAIM, "apps/a.yaml": settings()},
    )
    write(tmp_path, {"apps/claim.yaml": None})
    assert plan(tmp_path, path="clusters/prod")["actions"] == {"uploads": "delete"}
    unfollowed = plan(tmp_path / "clusters/prod", "HEAD", "--no-follow")
    assert (unfollowed["status"], unfollowed["unread"]) == (3, ["../../apps/claim.yaml"])
    assert plan(tmp_path, "HEAD", "--no-follow", "--accept-unknown", path="clusters")["status"] == 1


def test_two_links_that_swap_their_targets_are_an_edit(tmp_path):
    generator = "configMapGenerator: [{name: c, files: [first, second]}]\n"
    write(tmp_path, APP | {"two/kustomization.yaml": generator, "two/a": "a", "two/b": "b"})
    (tmp_path / "two/first").symlink_to("a")
    (tmp_path / "two/second").symlink_to("b")
    (tmp_path / "leads-nowhere.yaml").symlink_to("gone.yaml")
    commit(tmp_path)
    for old, new in (("first", "spare"), ("second", "first"), ("spare", "second")):
        (tmp_path / "two" / old).rename(tmp_path / "two" / new)
    assert list(plan(tmp_path)["actions"].values()) == ["replace"]


@pytest.mark.parametrize(("path", "remote"), [(".", URL), ("shop", "git@work:platform/deploy.git")])
def test_an_applications_path_starts_at_the_checkouts_top(tmp_path, path, remote):
    files = {"boot/app.yaml": application("shop", path), "boot/shop/README.md": ""}
    commit(tmp_path, files | {f"{path}/a.yaml": settings(a="1")})
    git(tmp_path, "remote", "add", "origin", remote)
    write(tmp_path, {f"{path}/a.yaml": settings(a="2")})
    assert plan(tmp_path, path="boot")["actions"] == {"settings": "update"}


def test_three_dots_refuse_a_branch_that_is_not_checked_out(tmp_path):
    commit(tmp_path, {"volume.yaml": CLAIM, "a.yaml": settings()})
    git(tmp_path, "switch", "-qc", "mine")
    commit(tmp_path, {"volume.yaml": None})
    git(tmp_path, "switch", "-q", "main")
    done = run(tmp_path, "plan", "-f", ".", "--base-ref", "main...mine")
    assert (done.returncode, "check out mine first" in done.stderr) == (2, True)


def test_a_snapshot_among_the_manifests_is_not_applied(tmp_path):
    write(tmp_path, {"a.yaml": settings(a="2"), "dump.yaml": settings(a="1")})
    done = run(tmp_path, "plan", "-f", ".", "--current", "dump.yaml")
    assert (done.returncode, "Plan: 1 to update." in done.stdout) == (1, True)


def plan_here(folder, path=".", **options):
    """Plan in this process, which is quicker than the command."""
    named = str(folder / path)
    sides = build_sides([open_path(named)], [Revision("HEAD").open(named)], BuildOptions(**options))
    found = make_plan(PlanInputs(*sides))
    return {c.name: c.action for c in found.changes if c.is_notable}, list(said(found))


def test_an_ignored_manifest_is_planned_only_if_it_is_named_or_a_build_asks_for_it(tmp_path):
    commit(tmp_path, {"a.yaml": settings(), ".gitignore": "dist/\nout/*\n", "out/README": ""})
    write(tmp_path, {"dist/claim.yaml": CLAIM, "out/b.yaml": settings("b")})
    assert plan_here(tmp_path) == ({}, ["git-ignored"])
    for named in ({"path": "dist"}, {"path": "dist/claim.yaml"}, {"roots": ("dist",)}):
        assert plan_here(tmp_path, **named)[0] == {"uploads": "create"}
    assert plan_here(tmp_path, "out")[0] == {"b": "create"}
    write(tmp_path, {"kustomization.yaml": "resources: [a.yaml, dist/claim.yaml]"})
    assert plan_here(tmp_path)[0] == {"uploads": "create"}


@pytest.mark.parametrize("pointer", [flux_kustomization("a", "apps"), application("a", "apps")])
def test_flux_and_argo_cd_never_see_an_ignored_manifest(tmp_path, pointer):
    commit(tmp_path, {"c/a.yaml": pointer, "apps/a.yaml": settings(), ".gitignore": "*.my.yaml"})
    write(tmp_path, {"apps/claim.my.yaml": CLAIM, "apps/new.yaml": settings("new")})
    assert plan_here(tmp_path, repo_urls=(URL,))[0] == {"new": "create"}


def test_ignored_subcharts_stand_in_only_for_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(program('helm')).parent}{os.pathsep}{os.environ['PATH']}")

    def chart(folder, value="1", dependencies=()):
        name = folder.rpartition("/")[2]
        head = {"apiVersion": "v2", "name": name, "version": "1.0.1", "dependencies": dependencies}
        template = settings(name, a=value)
        return {f"{folder}/Chart.yaml": json.dumps(head), f"{folder}/templates/a.yaml": template}

    wanted = [
        {"name": "db", "version": "1.0.x", "repository": "https://charts.example.com"},
        {"name": "own", "version": "1.0.1", "repository": "file://../own"},
    ]
    commit(tmp_path, chart("web", "1", wanted) | chart("own") | {".gitignore": "*/charts/"})
    write(tmp_path, chart("web/charts/db") | chart("web/charts/own") | chart("web/charts/old"))
    write(tmp_path, chart("own", "2"))
    assert plan_here(tmp_path, "web")[0] == {"own": "update"}


OTHER = {"kind": "GitRepository", "name": "other"}
FROM_OTHER = flux_kustomization("a", "./", sourceRef=OTHER)


@pytest.mark.parametrize(
    ("pointer", "remote", "expected"),
    [
        (flux_kustomization("a", "."), None, ({"settings": "update"}, [])),
        (FROM_OTHER, None, ({}, ["unknown-unread"])),
        (f"{FROM_OTHER}---\n{flux_object(**OTHER, url=URL)}", None, ({}, ["unknown-unread"])),
        (f"{FROM_OTHER}---\n{flux_object(**OTHER, url=URL)}", "https://a.example.com/b", ({}, [])),
        (application("a", "."), None, ({}, ["unknown-unread"])),
    ],
)
def test_a_pointer_to_the_top_is_not_missed_from_a_subfolder(tmp_path, pointer, remote, expected):
    top = {"kustomization.yaml": "{namespace: a, resources: [a.yaml]}", "a.yaml": settings(a="1")}
    commit(tmp_path, {"cluster/a.yaml": pointer} | top)
    if remote:
        git(tmp_path, "remote", "add", "origin", remote)
    assert plan_here(tmp_path, "cluster") == ({}, [])
    write(tmp_path, {"a.yaml": settings(a="2")})
    assert plan_here(tmp_path, "cluster") == expected
