"""Which targets an edit reaches. A wrong "not reached" lets a change through with no review."""

import pytest
from django.urls import reverse

from dashboard.repositories import syncing
from dashboard.repositories.branches import main_branch_input
from dashboard.targets.models import Target
from tests.support.pulls import BOTH, OVERLAY, OVERLAYS, edit, settle
from tests.support.repositories import flux_kustomization, git, settings
from tests.support.team import Member

PLAIN = {"envs/prod/a.yaml": settings(), "envs/staging/a.yaml": settings()}
SOURCE = """apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "%s", ref: {branch: main}}
"""


def changes(site, plan):
    found = site.admin.get(f"/plans/{plan.pk}/changes").json()["items"]
    return {(change["name"], change["action"]) for change in found if change["has_changes"]}


def test_a_plain_folder_is_not_reached_by_an_edit_of_another_targets(site_with):
    site = site_with(PLAIN)
    one = site.forge.open({"envs/staging/a.yaml": settings(a="b")})
    both = site.forge.open(dict.fromkeys(PLAIN, settings(a="c")))
    site.connect(BOTH)
    assert site.forge.states(one) == {"prod": "success", "staging": "pending"}
    assert site.plan(both).git["caveats"] == []
    assert "staging" not in site.admin.get(f"/plans/{site.plan(both).pk}/export").text


@pytest.mark.parametrize(
    "files",
    [{"base/forgotten.yaml": settings("forgotten")}, {"envs/prod/main.jsonnet": "{}"}, "submodule"],
)
def test_a_change_that_nothing_reads_does_not_pass_even_with_no_approvals_asked(site, forge, files):
    if files == "submodule":
        git(forge.folder, "clone", "-q", ".", "vendor")
        files = {}
    pull = forge.open(files)
    site.admin.add_target("prod", required_approvals=0)
    site.connect()
    assert forge.states(pull) == {"prod": "pending"}
    assert "Caution" in forge.comments_on(pull)[0]
    plan = site.plan(pull)
    export = f"/plans/{plan.pk}/export?format="
    for text in (site.admin.browser.get(plan.get_absolute_url()), site.admin.get(f"{export}html")):
        assert plan.git["caveats"][0] in text.text
        assert "Nothing to apply" not in text.text
    assert "Caution" in site.admin.get(f"{export}markdown").text


def test_a_manifest_in_git_lfs_does_not_pass_unseen(site_with):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n"
    site = site_with(PLAIN | {"envs/prod/large.yaml": pointer.format("a")})
    pull = site.forge.open({"envs/prod/large.yaml": pointer.format("b")})
    site.admin.add_target("prod", required_approvals=0)
    site.connect(BOTH)
    assert site.forge.states(pull) == {"prod": "pending", "staging": "success"}


@pytest.mark.parametrize("root", ["envs", "envs/prod"])
def test_unknown_parts_fail_until_a_reviewer_accepts_them(site_with, bob, root):
    plugin = {"envs/prod/kustomization.yaml": "generators: [secrets.yaml]\n"}
    generator = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\nfiles: [%s]\n"
    site = site_with(
        {"envs/prod/secrets.yaml": generator % "a", "envs/b/a.yaml": settings()} | plugin
    )
    pull = site.forge.open({"envs/prod/secrets.yaml": generator % "b"})
    other = site.forge.open({"README.md": "x"})
    site.connect({"prod": root})
    assert site.forge.states(pull) == {"prod": "failure"}
    assert site.forge.states(other) == {"prod": "success"}
    site.approve(bob, pull, accept_unknown=True)
    assert site.forge.states(pull) == {"prod": "success"}
    site.forge.push(pull, {"envs/prod/secrets.yaml": generator % "c"})
    site.sync()
    assert site.forge.states(pull) == {"prod": "failure"}


@pytest.mark.parametrize("url", ["ssh://git@mirror.invalid/team/deploy", "http://git.invalid/a/b"])
def test_flux_is_followed_although_the_cluster_knows_the_repository_by_another_url(site_with, url):
    files = {
        "clusters/prod/flux-system/gotk-sync.yaml": SOURCE % url
        + f"---\n{flux_kustomization('flux-system', './clusters/prod')}",
        "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps"),
        "apps/a.yaml": settings(),
    }
    site = site_with(files)
    pull, readme = map(site.forge.open, ({"apps/a.yaml": settings(a="b")}, {"README.md": "x"}))
    site.connect({"prod": "clusters/prod"})
    assert changes(site, site.plan(pull)) == {("settings", "update")}
    assert site.forge.states(readme) == {"prod": "success"}
    assert site.admin.get("/repositories/deploy").json()["roots"] == ["clusters/prod"]


def test_a_pull_request_cannot_hide_an_edit_by_naming_the_forges_url(site_with):
    source = SOURCE.replace("{name: flux-system", "{name: own") % "http://git.invalid/a/b"
    pointer = flux_kustomization(
        "apps", "./base", sourceRef={"kind": "GitRepository", "name": "own"}
    )
    site = site_with(OVERLAYS | {"clusters/prod/apps.yaml": f"{source}---\n{pointer}"})
    pull = site.forge.open(edit() | {"notes.yaml": f"repoURL: {site.forge.url}"})
    site.connect({"prod": "clusters/prod"})
    assert changes(site, site.plan(pull)) == {("settings", "update")}


def test_a_root_that_appears_or_vanishes_is_created_or_deleted(site, forge):
    added = forge.open({"envs/dev/kustomization.yaml": OVERLAY.format("dev")})
    removed = forge.open({"envs/prod/kustomization.yaml": None})
    site.connect({"prod": "envs/prod", "dev": "envs/dev"})
    assert changes(site, site.plan(added, "dev")) == {("settings", "create")}
    assert changes(site, site.plan(removed)) == {("settings", "delete")}
    assert "there is no folder 'envs/dev'" in site.plan(removed, "dev").error


def test_a_link_that_is_pointed_elsewhere_reaches_its_target(site_with):
    site = site_with({"one.txt": settings("one"), "two.txt": settings("two"), "envs/prod/b": ""})
    link = site.forge.folder / "envs/prod/a.yaml"
    link.symlink_to("../../one.txt")
    site.forge.commit("main", {})
    link.unlink()
    link.symlink_to("../../two.txt")
    pull = site.forge.open({})
    site.connect()
    assert changes(site, site.plan(pull)) == {("one", "delete"), ("two", "create")}


def test_the_pull_request_that_mends_the_main_branch_can_be_approved(site_with, bob):
    site = site_with(OVERLAYS | {"base/settings.yaml": "kind: [\n"})
    pull = site.forge.open(edit())
    site.connect()
    assert "deletions are not shown" in bob.browser.get(site.plan(pull).get_absolute_url()).text
    site.approve(bob, pull)
    assert site.forge.states(pull) == {"prod": "success"}


def test_a_broken_root_fails_only_the_pull_requests_that_reach_it(site_with):
    site = site_with(OVERLAYS | {"envs/prod/kustomization.yaml": "resources: [../../base, absent]"})
    other = site.forge.open({"envs/staging/kustomization.yaml": OVERLAY.format("test")})
    shared = site.forge.open(edit())
    site.connect()
    site.forge.commit("main", {"README.md": "Moved on"})
    site.sync()
    assert [site.forge.states(pull)["prod"] for pull in (other, shared)] == ["success", "failure"]
    assert len(site.plans(shared)) == 1


def test_several_roots_of_one_cluster_are_compared_with_it_together(site, forge):
    snapshot = settings(mode="old").replace("{name:", "{namespace: prod, name:")
    site.admin.add_target("prod", snapshot=snapshot)
    pull = forge.open(edit())
    site.connect()
    roots = [{"target": "prod", "root": root} for root in BOTH.values()]
    site.admin.patch("/repositories/deploy", targets=roots)
    settle()
    assert site.plan(pull).uses_target_baseline
    assert changes(site, site.plan(pull)) == {("settings", "update"), ("settings", "create")}


def test_a_branch_a_tag_or_a_commit_is_planned_on_request(site, forge):
    site.connect()
    head = forge.commit("topic", edit(), author="bob", start="main")
    git(forge.folder, "tag", "-am", "release", "v1")
    forge.commit("main", {"envs/prod/kustomization.yaml": OVERLAY.format("live")})
    planner = Member("pat", "planner")

    def plan(ref):
        asked = planner.post("/repositories/deploy/plans", target="prod", ref=ref).json()
        settle()
        done = planner.get(f"/repositories/deploy/plans/{asked['id']}").json()
        return planner.get(f"/plans/{done['plan']}").json() if done["plan"] else done["error"]

    for ref in ("topic", "v1", head[:8]):
        found = plan(ref)
        assert (found["commit"], found["author"], found["summary"]["update"]) == (head, "pat", 1)
    approval = {"decision": "approve", "digest": found["digest"]}
    assert (
        Member("bob", "approver").post(f"/plans/{found['id']}/reviews", **approval).status_code
        == 403
    )
    assert plan("main")["summary"]["delete"] == 1
    for ref in ("absent", "--all", "main~1", "main:README.md"):
        assert plan(ref) == f"deploy has no branch, tag or commit {ref!r}."
    site.admin.post("/groups", name="in")
    site.admin.patch("/targets/prod", visible_to=["in"])
    assert planner.post("/repositories/deploy/plans", target="prod", ref="main").status_code == 404
    assert "deploy" not in planner.browser.get("/plans/new/branch").text


def test_the_main_branch_is_offered_for_drift_checks(site, forge):
    site.connect()
    head = forge.commit("main", edit())
    found = main_branch_input(Target.objects.get())
    assert (found.commit, found.base, found.options.roots) == (head, [], ["envs/prod"])
    assert main_branch_input(Target.objects.create(name="other")) is None


@pytest.mark.parametrize("root", [".", "prod"])
def test_a_file_that_does_not_parse_neither_passes_nor_counts_as_a_deletion(site_with, root):
    site = site_with({"prod/a.yaml": settings("a"), "prod/template.yaml": "a: [\n"})
    edits = ({"prod/a.yaml": "a: [\n"}, {"prod/new.yaml": "b: [\n"}, {"README.md": "x"})
    pulls = list(map(site.forge.open, edits))
    site.connect({"prod": root})
    assert [site.forge.states(pull)["prod"] for pull in pulls] == ["failure", "pending", "success"]
    assert "is no longer valid YAML" in site.forge.comments_on(pulls[0])[0]


def test_a_kustomization_at_the_top_does_not_hide_the_other_roots(site_with):
    listing = "resources: [a.yaml]"
    files = {"kustomization.yaml": listing, "a.yaml": settings("top")}
    site = site_with(files | {"b/kustomization.yaml": listing, "b/a.yaml": settings("inner")})
    pull = site.forge.open({"b/a.yaml": settings("inner", a="edited")})
    site.connect({"prod": "."})
    assert site.forge.states(pull) == {"prod": "pending"}
    assert changes(site, site.plan(pull)) == {("inner", "update")}


def test_a_success_ends_if_the_main_branch_changes_what_a_merge_would_do(site_with, bob):
    extra = {"extra/kustomization.yaml": "resources: [a.yaml]", "extra/a.yaml": settings("extra")}
    site = site_with(OVERLAYS | extra)
    forge, overlay = site.forge, "envs/prod/kustomization.yaml"
    unreached, approved = forge.open({"extra/a.yaml": settings("extra", a="b")}), forge.open(edit())
    site.connect()
    site.approve(bob, approved)
    assert forge.states(unreached) == forge.states(approved) == {"prod": "success"}

    forge.commit("main", {overlay: "resources: [../../base, ../../extra]\nnamespace: prod"})
    site.sync()
    assert [forge.states(pull)["prod"] for pull in (unreached, approved)] == ["pending", "success"]
    assert "The main branch has moved on" in forge.comments_on(unreached)[0]
    assert len(site.plans(approved)) == 1

    site.approve(bob, unreached)
    forge.commit("main", {overlay: "resources: [../../base, ../../extra]\nnamespace: live"})
    site.sync()
    assert forge.states(unreached) == forge.states(approved) == {"prod": "pending"}
    revision = reverse("reviews:revision", args=[site.plan(approved).pk])
    compared = bob.browser.get(revision).text
    assert "The main branch has moved on" in compared
    assert "Nothing differs" not in compared
    assert "may be incomplete" in bob.browser.get(reverse("plans:list")).text

    forge.push(unreached, {"extra/a.yaml": settings("extra", a="b")}, start="main")
    site.sync()
    plan = site.plan(unreached)
    assert (plan.git["caveats"], changes(site, plan)) == ([], {("extra", "update")})


def test_a_squash_in_the_middle_of_a_poll_keeps_the_approved_plan(site, forge, bob, monkeypatch):
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    read_pulls = syncing._Sync._read_pulls

    def squash_afterwards(sync):
        read_pulls(sync)
        if forge.pulls[pull]["state"] == "open":
            forge.commit("main", edit())
            forge.pulls[pull]["state"] = "merged"

    monkeypatch.setattr(syncing._Sync, "_read_pulls", squash_afterwards)
    site.sync()
    site.sync()
    assert [(plan.closed, bob.state_of(plan)) for plan in site.plans(pull)] == [
        ("merged", "approved")
    ]


def test_a_move_of_the_main_branch_does_not_bring_back_an_erased_plan(site, forge):
    pull = forge.open(edit())
    site.connect()
    assert site.admin.post(f"/plans/{site.plan(pull).pk}/erase", reason="A leak").status_code < 300
    forge.commit("main", {"envs/prod/kustomization.yaml": OVERLAY.format("live")})
    site.sync()
    assert (len(site.plans(pull)), forge.states(pull)) == (1, {"prod": "failure"})


def test_a_success_ends_if_the_main_branch_begins_to_prune_what_it_removes(site_with, bob):
    def pointer(**spec):
        return {"clusters/prod/apps.yaml": flux_kustomization("apps", "./apps", **spec)}

    kept = settings("kept")
    site = site_with(pointer(prune=False) | {"apps/a.yaml": f"{kept}\n---\n{settings('gone')}"})
    pull = site.forge.open({"apps/a.yaml": kept})
    site.connect({"prod": "clusters/prod"})
    site.approve(bob, pull)
    for spec, state in (({"prune": False, "interval": "1m"}, "success"), ({}, "pending")):
        site.forge.commit("main", pointer(**spec))
        site.sync()
        assert site.forge.states(pull) == {"prod": state}
